#include "coordinator/preview/live_preview.h"

#include <gmock/gmock.h>

#include <cstdint>
#include <filesystem>
#include <string>

#include "common/image/bitmap.h"
#include "tests/support/gml.h"

namespace tessera::test {
namespace {

job::RenderRequest MakeRequest(const std::string& file_name) {
  return EvaluateFirstRequest(
      fmt::format(R"(0.0 0.0 0.0 point [ ] {{ }} cube 0 90.0 64 32 "{}" render)", file_name));
}

class LivePreviewTest : public testing::Test {
 protected:
  void AddWhiteStrip(const image::Rect& rect, bool is_first_batch = false) {
    proto::BatchResult result;
    result.add_strips()->set_data(std::string(3 * rect.area(), '\xFF'));
    preview_.AddBatchResult(active_image_, is_first_batch, rect, result);
  }

  image::Bitmap ReadPreview() { return image::ReadBitmap(preview_.EncodePng().value()).value(); }

  const job::RenderRequest request_ = MakeRequest("a.ppm");
  const job::JobObserver::ActiveImage active_image_ = {7, 3, request_, 0};
  double clock_seconds_ = 0;
  double seconds_per_clock_call_ = 0;
  preview::LivePreview preview_{[](uint64_t) { return std::filesystem::path(); },
                                [this] { return clock_seconds_ += seconds_per_clock_call_; }};
};

TEST_F(LivePreviewTest, KeepsPixelsRenderedWhileUnwatched) {
  AddWhiteStrip({0, 0, 32, 16}, /*is_first_batch=*/true);
  preview_.PollStatus();
  clock_seconds_ = 2.9;
  EXPECT_TRUE(preview_.IsWatched());
  AddWhiteStrip({32, 0, 32, 16});
  clock_seconds_ = 3.1;
  EXPECT_FALSE(preview_.IsWatched());
  AddWhiteStrip({0, 16, 64, 16});
  EXPECT_THAT(ReadPreview().rgb, testing::Each(1));
}

TEST_F(LivePreviewTest, SkipsPixelsAboveTimeBudgetUntilPolled) {
  seconds_per_clock_call_ = 2 * preview::LivePreview::kUnwatchedAllowanceSeconds;
  AddWhiteStrip({0, 0, 16, 16}, /*is_first_batch=*/true);
  AddWhiteStrip({16, 0, 16, 16});
  EXPECT_FALSE(preview_.EncodePng().ok());

  EXPECT_EQ(preview_.PollStatus().revision, 0);
  EXPECT_TRUE(preview_.IsWatched());
  preview_.UpdateActiveImages({3}, active_image_);
  AddWhiteStrip({32, 0, 32, 16});
  EXPECT_EQ(preview_.PollStatus().frame_index, 3);
  const image::Bitmap bitmap = ReadPreview();
  EXPECT_LT(bitmap.rgb[3 * 31], 0.5);
  EXPECT_EQ(bitmap.rgb[3 * 32], 1);
}

// sRGB encodes 0.25 as 137, and a gamma of 1 as 64.
TEST_F(LivePreviewTest, EncodesExrAsSrgbByDefault) {
  const job::RenderRequest request = MakeRequest("a.exr");
  const job::JobObserver::ActiveImage active_image = {8, 0, request, 0};
  const image::PixelLayout& layout = request.header.layout;
  preview_.PollStatus();
  preview_.UpdateActiveImages({0}, active_image);

  // Each sample is 0x3400, the half-precision 0.25, in little-endian order.
  std::string pixels(layout.GetByteCount(layout.GetBandRect(0)), '\0');
  for (size_t i = 1; i < pixels.size(); i += 2) pixels[i] = 0x34;
  proto::BatchResult result;
  result.add_strips()->set_data(layout.EncodeBand(pixels));
  result.add_strips()->set_data(layout.EncodeBand(pixels));
  preview_.AddBatchResult(active_image, /*is_first_batch=*/true, layout.data_window(), result);
  EXPECT_THAT(ReadPreview().rgb, testing::Each(137.0F / 255));
}

}  // namespace
}  // namespace tessera::test
