#include "common/image/image_reader.h"

#include <gmock/gmock.h>

#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "common/image/codec/exr_compression.h"
#include "tests/common/image/encoded_image.h"

namespace tessera::test {
namespace {

constexpr int kWidth = 23;
constexpr int kHeight = 50;

std::vector<image::ImageHeader> MakeHeaderForEachEncoding() {
  std::vector<image::ImageHeader> headers;
  for (const proto::ImageFormat format : {proto::PPM, proto::PNG, proto::EXR}) {
    proto::RenderSettings settings;
    settings.set_format(format);
    headers.push_back({image::PixelLayout(kWidth, kHeight, settings), "abc123"});
    if (format == proto::PNG) continue;
    settings.set_ascii_ppm(format == proto::PPM);
    settings.set_uncompressed(format == proto::EXR);
    headers.push_back({image::PixelLayout(kWidth, kHeight, settings), "abc123"});
  }
  return headers;
}

std::vector<float> GetRows(const image::Bitmap& bitmap, int first_row, int row_count) {
  const auto begin = bitmap.rgb.begin() + 3 * bitmap.width * first_row;
  return {begin, begin + 3 * bitmap.width * row_count};
}

TEST(ImageReader, RowRangesMatchEntireImage) {
  for (const image::ImageHeader& header : MakeHeaderForEachEncoding()) {
    SCOPED_TRACE(header.layout.settings().ShortDebugString());
    std::istringstream file(EncodeBands(header, header.layout.band_count()));
    const image::Bitmap expected = image::ReadBitmap(file.str()).value();
    const auto reader = image::ImageReader::Open(file).value();
    EXPECT_EQ(reader->width(), kWidth);
    EXPECT_EQ(reader->height(), kHeight);
    EXPECT_EQ(reader->is_linear(), header.layout.settings().format() == proto::EXR);
    for (const auto& [first_row, row_count] : {std::pair(2, 1), {3, 2}, {14, 20}, {49, 1}}) {
      EXPECT_EQ(reader->ReadRows(first_row, row_count).value().rgb,
                GetRows(expected, first_row, row_count))
          << first_row;
    }
  }
}

TEST(ImageReader, ReadsWrittenRowsOfIncompleteFile) {
  for (const image::ImageHeader& header : MakeHeaderForEachEncoding()) {
    // The compressor still buffers all rows of a PNG of this size.
    if (header.layout.settings().format() == proto::PNG) continue;
    SCOPED_TRACE(header.layout.settings().ShortDebugString());
    const image::Bitmap expected =
        image::ReadBitmap(EncodeBands(header, header.layout.band_count())).value();
    std::istringstream file(EncodeBands(header, 2));
    const auto reader = image::ImageReader::Open(file).value();
    EXPECT_EQ(reader->ReadRows(0, 32).value().rgb, GetRows(expected, 0, 32));
    EXPECT_FALSE(reader->ReadRows(32, 1).ok());
  }
}

TEST(ImageReader, ReturnsResourceExhaustedOnlyForCallersLimit) {
  EXPECT_TRUE(absl::IsResourceExhausted(image::ReadCompactBitmap("P5 2 2 255 abcd", 15).status()));
  EXPECT_TRUE(image::ReadCompactBitmap("P5 2 2 255 abcd", 16).ok());
  EXPECT_TRUE(absl::IsInvalidArgument(image::ReadCompactBitmap("P5 99999 99999 255 ", 3).status()));
  EXPECT_THAT(GetMessage(image::ReadBitmap("P5 0 2 255 ").status()),
              testing::HasSubstr("has no pixels"));
}

TEST(ExrCompression, RoundTripsAndDetectsCorruption) {
  const std::string pixels = MakeBandPixels(MakeHeaderForEachEncoding().back().layout, 0);
  std::string chunk = image::CompressExrChunk(pixels);
  ASSERT_LT(chunk.size(), pixels.size());
  EXPECT_EQ(image::DecompressExrChunk(chunk, pixels.size()), pixels);
  EXPECT_EQ(image::DecompressExrChunk(chunk, pixels.size() + 2), std::nullopt);
  chunk.back() ^= 1;
  EXPECT_EQ(image::DecompressExrChunk(chunk, pixels.size()), std::nullopt);
}

}  // namespace
}  // namespace tessera::test
