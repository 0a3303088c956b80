// Tests the cameras, the sampling of pixels and the compositing passes.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>
#include <set>
#include <string>

#include "tests/support/gml.h"
#include "tests/support/rendered_image.h"

namespace tessera::test {
namespace {

constexpr const char* kMatte = "{ /v /u /face 0.5 0.5 0.5 point 1.0 0.0 1.0 } /matte ";

// Returns a thin wall that covers x < 0, at `distance` from the camera.
std::string MakeLeftWall(double distance) {
  return fmt::format("matte cube 50.0 100.0 0.001 scale -50.0 -50.0 {:.3f} translate",
                     distance - 1);
}

proto::JobOptions MakeOptions(int sample_count, std::initializer_list<proto::Pass> passes = {}) {
  proto::JobOptions options;
  options.mutable_settings()->set_sample_count(sample_count);
  options.mutable_settings()->set_full_float(true);
  for (const proto::Pass pass : passes) options.mutable_settings()->add_passes(pass);
  return options;
}

// The field of view is 90°, so a pixel's side is 2 / `width` at unit distance.
job::RenderRequest MakeRequest(const std::string& solid, const std::string& lights, int width,
                               int height, const proto::JobOptions& options) {
  return EvaluateFirstRequest(
      fmt::format("{} {} /solid 1.0 1.0 1.0 point [ {} ] solid 4 90.0 {} {} \"a.exr\" render",
                  kMatte, solid, lights, width, height),
      options);
}

// The parameter is the item of the lights array that selects the integrator.
class BothIntegrators : public testing::TestWithParam<const char*> {
 protected:
  static RenderedImage RenderRow(const std::string& solid, const std::string& lights,
                                 const proto::JobOptions& options) {
    return RenderedImage(MakeRequest(solid, lights + " " + GetParam(), 16, 1, options));
  }
};

INSTANTIATE_TEST_SUITE_P(Film, BothIntegrators, testing::Values("", "1 pathtracer"),
                         [](const auto& parameter) {
                           return parameter.index == 0 ? "Whitted" : "Path";
                         });

TEST_P(BothIntegrators, OrthographicSizeAndDepthIgnorePerspective) {
  // A pixel's side is 0.5, and the box covers x from 1 to 3.25.
  for (const double z : {1.0, 50.0}) {
    const RenderedImage image =
        RenderRow(fmt::format("matte cube 2.25 2.0 1.0 scale 1.0 -1.0 {:.1f} translate", z),
                  "0.5 orthographic", MakeOptions(64, {proto::DEPTH}));
    for (int x = 0; x < 16; ++x) {
      const double coverage = x == 14 ? 0.5 : static_cast<double>(x >= 10 && x < 14);
      EXPECT_NEAR(image.GetChannelValue("A", x, 0), coverage, 0.02) << x;
    }
    EXPECT_NEAR(image.GetChannelValue("Z", 13, 0), z + 1, 1e-4);
  }
}

TEST_P(BothIntegrators, LensIsSharpAtFocusDistance) {
  const RenderedImage image = RenderRow(MakeLeftWall(2), "1.0 2.0 lens", MakeOptions(64));
  for (int x = 0; x < 16; ++x) EXPECT_NEAR(image.GetChannelValue("A", x, 0), x < 8 ? 1 : 0, 0.02);
}

TEST_P(BothIntegrators, LensBlursEdgeByCircleOfConfusion) {
  // The circle's radius is 2 · (4 − 2) / (4 · 2) at unit distance, which is 4 pixels.
  const RenderedImage image = RenderRow(MakeLeftWall(4), "2.0 2.0 lens", MakeOptions(2048));
  for (int x = 4; x < 12; ++x) {
    const double chord = (x - 7.5) / 4;
    const double segment_area = std::acos(chord) - chord * std::sqrt(1 - chord * chord);
    EXPECT_NEAR(image.GetChannelValue("A", x, 0), segment_area / std::numbers::pi, 0.015) << x;
  }
}

TEST_P(BothIntegrators, GaussianFilterHasDeviationOfHalfPixel) {
  proto::JobOptions options = MakeOptions(2048);
  options.mutable_settings()->set_filter(proto::GAUSSIAN);
  const RenderedImage image = RenderRow(MakeLeftWall(2), "", options);
  // The normal distribution has 15.9% beyond one deviation, and 15.6% once it is cut at three.
  EXPECT_EQ(image.GetChannelValue("A", 6, 0), 1);
  EXPECT_NEAR(image.GetChannelValue("A", 7, 0), 0.844, 0.005);
  EXPECT_NEAR(image.GetChannelValue("A", 8, 0), 0.156, 0.005);
  EXPECT_EQ(image.GetChannelValue("A", 9, 0), 0);
}

TEST_P(BothIntegrators, TransparentBackgroundIsReflectedButNotSeen) {
  const std::string mirror = "{ /v /u /face 1.0 1.0 1.0 point 0.0 0.5 1.0 } /matte ";
  const std::string background = "{ /direction 2.0 2.0 2.0 point } background";
  proto::JobOptions options = MakeOptions(4);
  const RenderedImage opaque = RenderRow(mirror + MakeLeftWall(2), background, options);
  EXPECT_EQ(opaque.GetChannelValue("R", 12, 0), 2);
  EXPECT_EQ(opaque.GetChannelValue("A", 12, 0), 1);

  options.mutable_settings()->set_transparent(true);
  const RenderedImage image = RenderRow(mirror + MakeLeftWall(2), background, options);
  EXPECT_EQ(image.GetChannelValue("R", 12, 0), 0);
  EXPECT_EQ(image.GetChannelValue("A", 12, 0), 0);
  EXPECT_NEAR(image.GetChannelValue("R", 3, 0), 1, 1e-5);
  EXPECT_EQ(image.GetChannelValue("A", 3, 0), 1);
}

TEST_P(BothIntegrators, ClampKeepsHue) {
  proto::JobOptions options = MakeOptions(4);
  options.mutable_settings()->set_sample_clamp(2);
  const RenderedImage image =
      RenderRow(MakeLeftWall(2), "{ /direction 8.0 4.0 1.0 point } background", options);
  EXPECT_EQ(image.GetChannelValue("R", 12, 0), 2);
  EXPECT_EQ(image.GetChannelValue("G", 12, 0), 1);
  EXPECT_EQ(image.GetChannelValue("B", 12, 0), 0.25);
}

TEST_P(BothIntegrators, CryptomatteRanksNamesByCoverage) {
  // From the left, pixel 8 has a quarter of the bunny, half of an unlabeled box, and no solid.
  const RenderedImage image = RenderRow(
      "matte cube 1.25 2.0 1.0 scale -1.0 -1.0 1.0 translate \"bunny\" label "
      "matte cube 0.5 2.0 1.0 scale 0.25 -1.0 1.0 translate union",
      "1.0 orthographic", MakeOptions(64, {proto::CRYPTOMATTE}));
  const auto get_id = [&](const char* channel) {
    return std::bit_cast<uint32_t>(image.GetChannelValue(channel, 8, 0));
  };
  // The specification's example manifest has these IDs.
  constexpr uint32_t kDefaultId = 0x42C9679F;
  constexpr uint32_t kBunnyId = 0x13851A76;
  EXPECT_EQ(get_id("CryptoObject00.R"), kDefaultId);
  EXPECT_NEAR(image.GetChannelValue("CryptoObject00.G", 8, 0), 0.5, 0.02);
  EXPECT_EQ(get_id("CryptoObject00.B"), kBunnyId);
  EXPECT_NEAR(image.GetChannelValue("CryptoObject00.A", 8, 0), 0.25, 0.02);
  EXPECT_EQ(get_id("CryptoObject01.R"), 0);
  EXPECT_EQ(get_id("CryptoMaterial00.R"), kDefaultId);
  EXPECT_EQ(image.GetChannelValue("CryptoMaterial00.G", 8, 0), image.GetChannelValue("A", 8, 0));
  EXPECT_EQ(image.GetChannelValue("CryptoObject00.G", 12, 0), 0);
}

TEST(Film, IdsIdentifyEachUseOfSolidWithAndWithoutInstancing) {
  // Pixels 0 to 7 see two uses of a pair of notched boxes, each with its box and its notch.
  const job::RenderRequest request = MakeRequest(
      "matte cube 2.0 2.0 2.0 scale matte cube 1.5 3.0 1.0 scale 1.0 -0.5 -0.5 translate "
      "difference "
      "0.0 -1.0 1.0 translate /notched notched notched 2.0 0.0 0.0 translate union /pair "
      "pair -8.0 0.0 0.0 translate pair -4.0 0.0 0.0 translate union "
      "pair \"part\" label union",
      "1.0 orthographic", 16, 1, MakeOptions(1, {proto::ID}));
  const RenderedImage image(request);
  const RenderedImage instanced(request, device::ListSupportedIsas().front(), 32, true);
  std::set<float> ids;
  for (int x = 0; x < 12; ++x) {
    const float id = image.GetChannelValue("id", x, 0);
    EXPECT_TRUE(id >= 1 && id < 1 << 24 && id == std::floor(id)) << id;
    EXPECT_EQ(instanced.GetChannelValue("id", x, 0), id) << x;
    ids.insert(id);
    // All of a label's solids share an id.
    EXPECT_EQ(ids.size(), std::min(x, 8) + 1) << x;
  }
  EXPECT_EQ(image.GetChannelValue("id", 12, 0), 0);
}

// A sphere on a floor, under a spherical light and a sky.
job::RenderRequest MakeNoisyRequest(const proto::JobOptions& options) {
  return MakeRequest(
      "matte plane 0.0 -1.0 0.0 translate matte sphere 0.0 0.0 2.0 translate \"ball\" label union "
      "matte sphere 0.3 uscale 1.5 0.5 1.5 translate 30.0 20.0 10.0 point emission union",
      "1 pathtracer { /direction 0.2 0.3 0.4 point } background", 37, 29, options);
}

TEST(Film, PathTracedPixelsDoNotDependOnTilesOrInstructionSet) {
  for (const double noise_threshold : {0.0, 0.05}) {
    proto::JobOptions options =
        MakeOptions(noise_threshold == 0 ? 5 : 40, {proto::NORMAL, proto::CRYPTOMATTE});
    options.mutable_settings()->set_noise_threshold(noise_threshold);
    const job::RenderRequest request = MakeNoisyRequest(options);
    const RenderedImage expected(request);
    for (const device::SimdIsa& isa : device::ListSupportedIsas())
      EXPECT_TRUE(RenderedImage(request, isa, 5).bytes() == expected.bytes()) << isa.name;

    proto::Region& region = *options.mutable_settings()->mutable_region();
    region.set_x(13);
    region.set_y(11);
    region.set_width(7);
    region.set_height(18);
    const RenderedImage cropped(MakeNoisyRequest(options));
    for (int y = 11; y < 29; ++y) {
      for (int x = 13; x < 20; ++x)
        ASSERT_EQ(cropped.GetChannelValue("R", x, y), expected.GetChannelValue("R", x, y));
    }
  }
}

TEST(Film, LightPassesSumToClampedColor) {
  proto::JobOptions options = MakeOptions(8, {proto::EMISSION, proto::DIRECT, proto::INDIRECT});
  options.mutable_settings()->set_sample_clamp(1.5);
  const RenderedImage image(MakeNoisyRequest(options));
  std::set<std::string> nonzero_passes;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      float sum = 0;
      for (const std::string pass : {"emission", "direct", "indirect"}) {
        const float value = image.GetChannelValue(pass + ".R", x, y);
        if (value > 0) nonzero_passes.insert(pass);
        sum += value;
      }
      ASSERT_NEAR(sum, image.GetChannelValue("R", x, y), 1e-5);
      ASSERT_LE(image.GetChannelValue("R", x, y), 1.5);
    }
  }
  EXPECT_EQ(nonzero_passes.size(), 3);
}

TEST(Film, AdaptiveSamplingReachesThresholdWithFewerSamples) {
  constexpr int kMaxSampleCount = 512;
  constexpr double kThreshold = 0.05;
  proto::JobOptions options = MakeOptions(kMaxSampleCount);
  const RenderedImage reference(MakeNoisyRequest(options));
  options.mutable_settings()->set_seed(1);
  options.mutable_settings()->set_noise_threshold(kThreshold);
  const RenderedImage image(MakeNoisyRequest(options));
  EXPECT_LT(image.stats().camera_rays, reference.stats().camera_rays / 2);

  double squared_error_sum = 0;
  double error_sum = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const double expected = reference.GetChannelValue("G", x, y);
      const double error =
          (image.GetChannelValue("G", x, y) - expected) / std::hypot(expected, 0.1);
      error_sum += error;
      squared_error_sum += error * error;
    }
  }
  const int pixel_count = image.width() * image.height();
  EXPECT_GT(squared_error_sum, 0);
  EXPECT_LT(std::sqrt(squared_error_sum / pixel_count), kThreshold);
  EXPECT_LT(std::abs(error_sum / pixel_count), 0.005);
}

TEST(Film, SumOfMillionSamplesIsExact) {
  const RenderedImage image(MakeRequest("matte sphere 0.0 0.0 -9.0 translate",
                                        "1 pathtracer { /direction 0.1 0.1 0.1 point } background",
                                        1, 1, MakeOptions(1 << 20)));
  EXPECT_EQ(image.stats().camera_rays, 1 << 20);
  EXPECT_EQ(image.GetChannelValue("R", 0, 0), 0.1F);
}

}  // namespace
}  // namespace tessera::test
