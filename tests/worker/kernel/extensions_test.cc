// Glass, finishes, paint, cameras, samples and AOVs, against values that are derived analytically.

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "tests/support/gml.h"
#include "tests/support/rendered_image.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

constexpr const char* kPrelude = R"(
  { /v /u /face 1.0 1.0 1.0 point 0.0 0.0 1.0 } /clear
  { /v /u /face 1.0 1.0 1.0 point 1.0 0.0 1.0 } /white
  { /v /u /face u v 0.5 point 1.0 0.0 1.0 } /coordinates
  { plane -90.0 rotatex } /wall  % fills z >= 0, with (u, v) = (x, y)
  { /front /back clear cube -0.5 -0.5 0.0 translate 50.0 50.0 back front subf scale 0.0 0.0 front translate } /slab
)";

struct TestScene {
  std::string solid;
  std::string lights;
  std::string view = "20 60.0 33 33";
  std::string ambient = "1.0 1.0 1.0";
  int sample_count = 0;
  std::vector<proto::Pass> passes;
};

RenderedImage RenderScene(const TestScene& test_scene) {
  proto::JobOptions options;
  proto::RenderSettings& settings = *options.mutable_settings();
  settings.set_full_float(true);
  settings.set_sample_count(test_scene.sample_count);
  settings.mutable_passes()->Assign(test_scene.passes.begin(), test_scene.passes.end());
  return RenderedImage(EvaluateFirstRequest(
      fmt::format("{} {} /scene {} point [ {} ] scene {} \"a.exr\" render", kPrelude,
                  test_scene.solid, test_scene.ambient, test_scene.lights, test_scene.view),
      options));
}

// Returns the fraction of the pixels that differ by more than `tolerance`.
double ComputeDifferingFraction(const RenderedImage& a, const RenderedImage& b, double tolerance) {
  int count = 0;
  for (int y = 0; y < a.height(); ++y) {
    for (int x = 0; x < a.width(); ++x)
      count += Length(a.GetColor(x, y) - b.GetColor(x, y)) <= tolerance ? 0 : 1;
  }
  return static_cast<double>(count) / (a.width() * a.height());
}

TEST(Glass, IsInvisibleWithIorOne) {
  TestScene test_scene = {"coordinates wall apply 0.0 0.0 6.0 translate",
                          "0.3 -0.2 1.0 point 0.5 0.5 0.5 point light", "20 60.0 150 150"};
  const RenderedImage without_glass = RenderScene(test_scene);
  test_scene.solid +=
      " clear sphere clear cube union clear cone 0.5 uscale difference 1.0 1.0 glass 20.0 rotatey "
      "0.0 0.0 3.0 translate union";
  EXPECT_EQ(ComputeDifferingFraction(RenderScene(test_scene), without_glass, 1e-4), 0);
}

TEST(Glass, PassesWhiteFurnaceTest) {
  const std::string background = "{ /d 0.25 0.5 0.75 point } background";
  const RenderedImage empty = RenderScene({"clear sphere 0.0 uscale", background});
  EXPECT_EQ(empty.GetColor(0, 0), (math::Vector3{0.25, 0.5, 0.75}));
  EXPECT_EQ(empty.GetChannelValue("A", 0, 0), 1);
  EXPECT_EQ(
      ComputeDifferingFraction(RenderScene({"clear sphere 1.0 1.5 glass 0.0 0.0 1.5 translate",
                                            background, "100 60.0 33 33"}),
                               empty, 2e-3),
      0);
}

TEST(Glass, SlabMatchesFresnelTransmittance) {
  // Each face reflects R = 0.04, so (1 - R)² / (1 - R²) is transmitted.
  const RenderedImage image = RenderScene(
      {"2.0 1.0 slab apply 1.0 1.5 glass  white wall apply 0.0 0.0 3.0 translate union"});
  EXPECT_NEAR(image.GetChannelValue("R", 16, 16), 0.923, 2e-4);
}

// Returns the transmittance of parallel faces between these indices of refraction.
double ComputeStackTransmittance(const std::vector<double>& iors) {
  double resistance = 0;
  for (size_t i = 1; i < iors.size(); ++i) {
    const double reflectance = std::pow((iors[i] - iors[i - 1]) / (iors[i] + iors[i - 1]), 2);
    resistance += reflectance / (1 - reflectance);
  }
  return 1 / (1 + resistance);
}

void ExpectStackTransmittance(const std::string& slabs, const std::vector<double>& iors) {
  const RenderedImage image =
      RenderScene({slabs + " white wall apply 0.0 0.0 5.0 translate union", "", "30 1.0 33 33"});
  for (int x = 0; x < image.width(); ++x)
    EXPECT_NEAR(image.GetChannelValue("R", x, 9), ComputeStackTransmittance(iors), 1e-3) << slabs;
}

TEST(Glass, RayReentersNonConvexVolume) {
  const std::vector<double> iors = {1, 1.5, 1, 1.5, 1};
  ExpectStackTransmittance("2.0 1.0 slab apply 4.0 3.0 slab apply union 1.0 1.5 glass", iors);
  ExpectStackTransmittance("4.0 1.0 slab apply 3.0 2.0 slab apply difference 1.0 1.5 glass", iors);
}

TEST(Glass, AdjacentSolidsRefractByRatioOfIndices) {
  // Touching, in both orders.
  ExpectStackTransmittance(
      "2.0 1.0 slab apply 1.0 1.5 glass 3.0 2.0 slab apply 1.0 2.2 glass union", {1, 1.5, 2.2, 1});
  ExpectStackTransmittance(
      "3.0 2.0 slab apply 1.0 2.2 glass 2.0 1.0 slab apply 1.0 1.5 glass union", {1, 1.5, 2.2, 1});
  // Nested. The first operand fills the overlap.
  ExpectStackTransmittance(
      "3.0 2.0 slab apply 1.0 2.2 glass 4.0 1.0 slab apply 1.0 1.5 glass union",
      {1, 1.5, 2.2, 1.5, 1});
  ExpectStackTransmittance(
      "4.0 1.0 slab apply 1.0 1.5 glass 3.0 2.0 slab apply 0.1 2.2 glass union", {1, 1.5, 1});
  // Overlapping.
  ExpectStackTransmittance(
      "4.0 2.0 slab apply 1.0 2.2 glass 3.0 1.0 slab apply 1.0 1.5 glass union", {1, 1.5, 2.2, 1});
}

TEST(Glass, MeshesRefractByRatioOfIndices) {
  const auto expect_stack = [](const std::string& slabs, const std::vector<double>& iors) {
    const RenderedImage image =
        RenderScene({R"(
        { /front /back { /z [ -30.0 -20.0 z point 30.0 -20.0 z point 0.0 40.0 z point ] } /triangle
          front triangle apply /a  back triangle apply /b
          [ a 0 get a 1 get a 2 get b 0 get b 1 get b 2 get ] [ 0 2 1 3 4 5 ] clear mesh } /sheets )" +
                         slabs + " white wall apply 0.0 0.0 5.0 translate union",
                     "", "30 1.0 33 33"});
    for (int x = 0; x < image.width(); ++x)
      EXPECT_NEAR(image.GetChannelValue("R", x, 9), ComputeStackTransmittance(iors), 1e-3) << slabs;
  };
  for (const auto& [first, second] :
       {std::pair("sheets", "sheets"), {"sheets", "slab"}, {"slab", "sheets"}}) {
    const auto join = [&](const char* first_range, const char* second_range) {
      return fmt::format("{} {} apply 1.0 1.5 glass {} {} apply 1.0 2.2 glass union", first_range,
                         first, second_range, second);
    };
    expect_stack(join("2.0 1.0", "3.0 2.0"), {1, 1.5, 2.2, 1});
    expect_stack(join("3.0 2.0", "2.0 1.0"), {1, 2.2, 1.5, 1});
    expect_stack(join("4.0 1.0", "3.0 2.0"), {1, 1.5, 2.2, 1.5, 1});
    expect_stack(join("2.0 1.0", "3.0 2.5"), {1, 1.5, 1, 2.2, 1});
  }
}

TEST(Glass, DoesNotLeakIntoTouchingOpaqueSolid) {
  const RenderedImage image = RenderScene(
      {"2.0 1.0 slab apply 1.0 1.0 glass  white wall apply 0.0 0.0 2.0 translate union 25.0 "
       "rotatey 13.0 rotatex"});
  EXPECT_EQ(ComputeDifferingFraction(image, RenderScene({"white wall apply"}), 1e-4), 0);
}

TEST(Glass, RefractsBySnellsLaw) {
  // At 45° for 2 units of air, 2 of glass at asin(sin 45° / 1.5), and 1 more of air.
  const RenderedImage image = RenderScene(
      {"3.0 1.0 slab apply 1.0 1.5 glass  { /v /u /face u 1.0 0.0 point 1.0 0.0 1.0 } wall "
       "apply 0.0 0.0 4.0 translate union",
       "0.0 0.0 -1.0 point 1.0 0.0 0.0 point 0.0 1.0 0.0 point camera", "2 10.0 1 1"});
  EXPECT_NEAR(image.GetChannelValue("R", 0, 0) / image.GetChannelValue("G", 0, 0),
              3 + 2 * std::tan(std::asin(std::sqrt(0.5) / 1.5)), 1e-5);
}

TEST(Glass, ReflectsTotallyBeyondCriticalAngle) {
  // From under water of index 1.5, the sky ends 41.8° from the vertical.
  const auto render_sky = [](const char* slope) {
    return RenderScene(
               {"clear wall apply 180.0 rotatey 1.0 1.5 glass",
                fmt::format("{{ getz clampf /k k k k point }} background 0.0 0.0 -1.0 point {} "
                            "0.0 0.0 point 0.0 1.0 0.0 point camera",
                            slope),
                "5 1.0 1 1"})
        .GetChannelValue("R", 0, 0);
  };
  EXPECT_GT(render_sky("0.89"), 0.01);  // 41.7°
  EXPECT_EQ(render_sky("0.90"), 0);     // 42.0°
}

TEST(Glass, TintsShadowsAtEachSurface) {
  const RenderedImage image = RenderScene(
      {"{ /v /u /face 1.0 0.5 0.25 point 0.0 0.0 1.0 } sphere 0.8 1.5 glass 0.0 0.0 -5.0 "
       "translate  white wall apply union",
       "0.0 0.0 1.0 point 1.0 1.0 1.0 point light", "0 1.0 1 1", "0.0 0.0 0.0"});
  EXPECT_LT(Length(image.GetColor(0, 0) - math::Vector3{0.64, 0.16, 0.04}), 1e-6);
}

TEST(Finish, ReplacesAmbientAndMirrorTerms) {
  const RenderedImage image = RenderScene(
      {"{ /v /u /face 1.0 0.5 1.0 point 0.1 0.9 1.0 } wall apply 9.0 9.0 finish 2.0 0.25 finish",
       "{ /d 0.0 0.0 4.0 point } background"});
  EXPECT_EQ(image.GetColor(16, 16), (math::Vector3{2, 1, 3}));
}

TEST(Paint, UsesCoordinatesOfPaintedSolid) {
  const RenderedImage image = RenderScene(
      {"clear wall apply 0.0 0.0 1.0 translate { 1.0 0.0 1.0 } paint 2.0 uscale 3.0 5.0 0.0 "
       "translate"});
  EXPECT_LT(Length(image.GetColor(16, 16) - math::Vector3{-1.5, -2.5, 1}), 1e-6);
}

TEST(Camera, ExplicitDefaultChangesNoPixel) {
  const auto render = [](const std::string& camera) {
    return RenderedImage(EvaluateFirstRequest(
                             fmt::format("{} 0.2 0.2 0.2 point [ lights 0 get lights 2 get {} ] "
                                         "scene 3 60.0 80 60 \"a\" render",
                                         kVariedSolids, camera)))
        .bytes();
  };
  EXPECT_EQ(render("0.0 0.0 -1.0 point 0.0 0.0 0.0 point 0.0 1.0 0.0 point camera"), render(""));
}

TEST(Camera, TransformEqualsInverseSceneTransform) {
  const std::string scene = std::string(kVariedSolids) + " scene ";
  // A rotation of 90° about y takes (x, y, z) to (z, y, -x).
  const RenderedImage moved =
      RenderScene({scene + "90.0 rotatey 5.0 2.0 3.0 translate",
                   "4.0 2.0 3.0 point 9.0 2.0 3.0 point 0.0 7.0 0.0 point camera "
                   "0.6 -1.0 -0.5 point 0.4 0.4 0.4 point light  6.0 5.0 5.0 point 0.5 "
                   "0.4 0.3 point pointlight",
                   "3 60.0 120 90"});
  const RenderedImage expected =
      RenderScene({scene,
                   "0.5 -1.0 0.6 point 0.4 0.4 0.4 point light  -2.0 3.0 1.0 point 0.5 "
                   "0.4 0.3 point pointlight",
                   "3 60.0 120 90"});
  EXPECT_EQ(ComputeDifferingFraction(moved, expected, 1e-4), 0);
}

TEST(Samples, AverageHalfCoveredPixelToHalf) {
  for (const int sample_count : {2, 4, 6, 64}) {
    for (const char* angle : {"0.0", "90.0"}) {
      const RenderedImage image = RenderScene(
          {.solid = fmt::format(
               "white cube 0.0 -0.5 0.0 translate 9.0 9.0 0.000001 scale {} rotatez", angle),
           .sample_count = sample_count});
      for (int offset = 0; offset < 33; ++offset) {
        const int x = angle[0] == '0' ? 16 : offset;
        const int y = angle[0] == '0' ? offset : 16;
        EXPECT_EQ(image.GetChannelValue("R", x, y), 0.5) << sample_count;
        EXPECT_EQ(image.GetChannelValue("A", x, y), 0.5) << sample_count;
      }
    }
  }
}

TEST(Samples, UseRotatedGridForFour) {
  // The one pixel is 2 wide on the wall, and the samples are at ±1/4 and ±3/4 of each axis.
  const RenderedImage image = RenderScene(
      {.solid = "{ /v /u /face u u mulf  u v mulf /w w w mulf  u point 1.0 0.0 1.0 } wall apply",
       .view = "0 90.0 1 1",
       .sample_count = 4});
  EXPECT_LT(Length(image.GetColor(0, 0) - math::Vector3{5.0 / 16, 9.0 / 256, 0}), 1e-6);
}

TEST(Aovs, MatchAnalyticPlane) {
  for (const int sample_count : {1, 4}) {
    const RenderedImage image = RenderScene(
        {.solid = "{ /v /u /face 0.25 0.5 0.75 point 0.1 0.0 1.0 } plane 2.0 uscale 180.0 rotatex",
         .lights = "1.0 -3.0 0.0 point 1.0 0.0 0.0 point 0.0 0.0 1.0 point camera",
         .view = "0 90.0 3 3",
         .sample_count = sample_count,
         .passes = {proto::DEPTH, proto::NORMAL, proto::POSITION, proto::UV, proto::ALBEDO,
                    proto::ID}});
    for (const auto& [channel, value] : std::map<std::string, float>{{"Z", 3},
                                                                     {"N.X", 0},
                                                                     {"N.Y", -1},
                                                                     {"N.Z", 0},
                                                                     {"P.X", 3},
                                                                     {"P.Y", 0},
                                                                     {"P.Z", 2},
                                                                     {"uv.U", 1.5},
                                                                     {"uv.V", -1},
                                                                     {"albedo.R", 0.25},
                                                                     {"albedo.B", 0.75}}) {
      EXPECT_NEAR(image.GetChannelValue(channel, 0, 0), value, 1e-5) << channel;
    }
    EXPECT_GT(image.GetChannelValue("id", 0, 0), 0);
  }
}

TEST(Aovs, DoNotFilterDepthOrId) {
  const RenderedImage image = RenderScene(
      {.solid =
           "white cube 0.0 0.0 2.0 translate white cube -1.0 -1.0 4.0 translate union 10.0 rotatez",
       .sample_count = 9,
       .passes = {proto::DEPTH, proto::ID}});
  std::map<float, std::set<float>> ids_by_depth;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const float depth = image.GetChannelValue("Z", x, y);
      EXPECT_FLOAT_EQ(depth, std::round(depth));
      ids_by_depth[std::round(depth)].insert(image.GetChannelValue("id", x, y));
    }
  }
  EXPECT_EQ(ids_by_depth.size(), 3);
  EXPECT_EQ(ids_by_depth[INFINITY], std::set<float>{0});
  EXPECT_EQ(ids_by_depth[3].size(), 1);
  EXPECT_EQ(ids_by_depth[5].size(), 1);
  EXPECT_NE(ids_by_depth[3], ids_by_depth[5]);
}

}  // namespace
}  // namespace tessera::test
