#include "coordinator/preview/thumbnail.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>
#include <string>

#include "common/image/bitmap.h"
#include "tests/support/process.h"

namespace tessera::test {
namespace {

// Red increases with x and green with y, and both exceed 1.
constexpr const char* kGradientScene = R"(
  1.0 1.0 1.0 point [ ] { /v /u /face u 0.3 mulf 0.6 addf v 0.9 mulf 0.6 addf 0.25 point 1.0 0.0 1.0 }
  plane -90.0 rotatex 0.0 0.0 1.0 translate 0 90.0 1283 500 "a.ppm" render)";

image::Bitmap ToBitmap(const preview::Thumbnail& thumbnail) {
  return image::ReadBitmap(thumbnail.EncodePng()).value();
}

// Returns the difference in 8-bit levels, over the first `row_count` rows.
float ComputeMaxDifference(const image::Bitmap& a, const image::Bitmap& b, int row_count) {
  float max_difference = 0;
  for (int i = 0; i < 3 * a.width * row_count; ++i) {
    max_difference = std::max(max_difference, std::abs(a.rgb[i] - b.rgb[i]));
  }
  return 255 * max_difference;
}

TEST(Thumbnail, MatchesAcrossFormatsAndReadsTruncatedFiles) {
  const TempDirectory directory;
  directory.WriteFile("scene.gml", kGradientScene);
  const std::filesystem::path path = directory / "a";
  proto::RenderSettings settings;
  settings.mutable_gamma()->set_srgb(true);
  std::optional<image::Bitmap> reference;
  for (const std::string format : {"ppm", "ppm --plain", "png", "exr", "exr --float --aov depth"}) {
    SCOPED_TRACE(format);
    const std::string command = "tessera render scene.gml --gamma srgb -o a --format " + format;
    ASSERT_EQ(RunShell(directory, command).exit_code, 0);
    const preview::Thumbnail complete = preview::Thumbnail::FromFile(path, settings).value();
    const image::Bitmap bitmap = ToBitmap(complete);
    if (!reference) reference = bitmap;
    ASSERT_EQ(bitmap.width, 428);
    ASSERT_EQ(bitmap.height, 167);
    EXPECT_NEAR(255 * bitmap.rgb.back(), 137, 1);
    EXPECT_FALSE(complete.HasGapsAbove(500));
    // Near black, averaging before gamma encoding (EXR) differs from averaging after it.
    EXPECT_LE(ComputeMaxDifference(bitmap, *reference, 150), 2.5);

    std::filesystem::resize_file(path, std::filesystem::file_size(path) * 3 / 4);
    const preview::Thumbnail truncated = preview::Thumbnail::FromFile(path, settings).value();
    EXPECT_TRUE(truncated.HasGapsAbove(500));
    EXPECT_EQ(ComputeMaxDifference(ToBitmap(truncated), bitmap, 20), 0);
  }
}

}  // namespace
}  // namespace tessera::test
