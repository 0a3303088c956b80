#include <array>

#include "tests/support/gml.h"
#include "tests/support/random.h"
#include "tests/support/rendered_image.h"
#include "tests/worker/reference/random_scene.h"
#include "tests/worker/reference/reference_renderer.h"

namespace tessera::test {
namespace {

bool IsNear(math::Vector3 a, math::Vector3 b) { return Length(a - b) < 0.004 * (1 + Length(a)); }

// Describes the pixels that differ from the reference renderer. A pixel is excused if its reference
// changes when the ray moves by 1/500 of a pixel, but at most 1% of them may be.
std::vector<std::string> FindMismatchedPixels(const std::string& program,
                                              bool instance_all = false) {
  const job::RenderRequest request = EvaluateFirstRequest(program);
  const scene::Scene& scene = request.scene->scene();
  const RenderedImage image(request, device::ListSupportedIsas().front(), 32, instance_all);
  RC_PRE(!image.is_camera_inside_solid());
  std::vector<std::string> mismatches;
  int excused_count = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const math::Vector3 expected = ComputeReferenceColor(scene, x + 0.5, y + 0.5);
      if (IsNear(image.GetColor(x, y), expected)) continue;
      bool is_stable = true;
      for (int corner = 0; corner < 4 && is_stable; ++corner) {
        is_stable = IsNear(expected, ComputeReferenceColor(scene, x + (corner < 2 ? 0.498 : 0.502),
                                                           y + (corner % 2 == 0 ? 0.498 : 0.502)));
      }
      if (is_stable || ++excused_count > image.width() * image.height() / 100) {
        mismatches.push_back(fmt::format("({}, {}) has red {}, expected {}", x, y,
                                         image.GetChannelValue("R", x, y), expected.x));
      }
    }
  }
  return mismatches;
}

RC_GTEST_PROP(TileRenderer, MatchesReferenceOnRandomCsgTrees, ()) {
  const std::string program = WrapInScene(MakeRandomSolid(GenerateInt(1, 14)));
  RC_LOG() << program;
  RC_ASSERT(FindMismatchedPixels(program) == std::vector<std::string>());
}

// The light grazes the bottom of a spherical cavity, which is in the shadow of its rim.
TEST(TileRenderer, ShadowsConcaveSurfaceAtGrazingAngle) {
  const RenderedImage image(EvaluateFirstRequest(
      "{ /v /u /face 1.0 1.0 1.0 point 1.0 1.0 1.0 } /s\n"
      "s cube -0.5 -0.5 0.0 translate 4.0 uscale s sphere 0.0 0.0 0.2 translate "
      "difference 0.0 0.0 5.0 translate /scene\n"
      "0.0 0.0 0.0 point [ 1.0 0.3 0.0 point 1.0 1.0 1.0 point light ] scene 0 1.0 "
      "200 200 \"a.exr\" render"));
  int lit_count = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x)
      lit_count += image.GetChannelValue("R", x, y) > 0 ? 1 : 0;
  }
  EXPECT_EQ(lit_count, 0);
}

RC_GTEST_PROP(TileRenderer, MatchesReferenceWithMultiLevelBvh, ()) {
  std::string solid = MakeRandomSolid(3) + "1.6 uscale ";
  for (int i = GenerateInt(10, 40); i > 0; --i) {
    solid += MakeRandomSolid(GenerateInt(1, 2)) +
             "{ /v /u /face 1.0 1.0 1.0 point 1.0 0.0 1.0 } sphere 1.7 uscale intersect 0.4 uscale "
             "1.1 0.0 0.0 translate " +
             MakeRandomRotation() + ChooseString({"union ", "difference "});
  }
  const std::string program = WrapInScene(solid);
  RC_LOG() << program;
  RC_ASSERT(FindMismatchedPixels(program) == std::vector<std::string>());
}

RC_GTEST_PROP(TileRenderer, MatchesReferenceOnLongChainOfOperators, ()) {
  const std::string sphere = "{ /v /u /face 1.0 1.0 1.0 point 1.0 0.0 1.0 } sphere ";
  std::string solid = sphere;
  for (int i = GenerateInt(10, 20); i > 0; --i) {
    solid += sphere + "0.5 uscale 0.9 0.0 0.0 translate " + MakeRandomRotation() + "union ";
    solid += sphere + "1.4 uscale 0.3 0.0 0.0 translate " + MakeRandomRotation();
    solid += ChooseString({"intersect ", "0.4 uscale difference ", "1.1 uscale intersect "});
  }
  const std::string program = WrapInScene(solid);
  RC_LOG() << program;
  RC_ASSERT(FindMismatchedPixels(program) == std::vector<std::string>());
}

TEST(TileRenderer, MatchesReferenceOnSlenderSolids) {
  constexpr std::array kShapes = {"cube", "cylinder", "cone", "sphere 0.5 uscale"};
  std::string solid;
  for (int i = 0; i < 100; ++i) {
    solid += fmt::format(
        "{{ /v /u /face 0.{:02} 1.0 1.0 point 1.0 0.0 1.0 }} {} 3.0 -0.5 {}.0 translate "
        "0.04 4.0 0.03 scale {}.0 rotatex {}.0 rotatey {}",
        i, kShapes[i % kShapes.size()], i % 9, 25 + i * 7 % 41, 37 * i, i > 0 ? "union " : "");
  }
  EXPECT_EQ(FindMismatchedPixels(solid + R"(0.0 0.0 5.0 translate /scene 0.3 0.3 0.3 point
      [ 1.0 -1.0 1.0 point 0.6 0.6 0.6 point light ] scene 0 45.0 96 72 "a.exr" render)"),
            std::vector<std::string>());
}

RC_GTEST_PROP(TileRenderer, MatchesReferenceWithGlassPaintAndFinishes, ()) {
  const std::string program =
      WrapInSceneWithBackground(MakeRandomSolidWithMaterials(GenerateInt(1, 8)));
  RC_LOG() << program;
  RC_ASSERT(FindMismatchedPixels(program) == std::vector<std::string>());
}

RC_GTEST_PROP(TileRenderer, FindsNoFacesInsideGlass, ()) {
  const std::string program = WrapInSceneWithBackground(MakeRandomCoplanarSolid(GenerateInt(2, 6)) +
                                                        "0.8 1.4 glass " + MakeRandomRotation());
  RC_LOG() << program;
  RC_ASSERT(FindMismatchedPixels(program) == std::vector<std::string>());
}

RC_GTEST_PROP(TileRenderer, MatchesReferenceWithInstances, ()) {
  const std::string program = WrapInSceneWithBackground(
      GenerateInt(0, 1) == 0 ? MakeRandomInstancedSolid() : MakeRandomInstancedGlass());
  RC_LOG() << program;
  RC_ASSERT(FindMismatchedPixels(program, true) == std::vector<std::string>());
  const job::RenderRequest request = EvaluateFirstRequest(program);
  const RenderedImage expected(request, device::ListSupportedIsas().front(), 32, true);
  RC_ASSERT(RenderedImage(request, device::ListSupportedIsas().back(), GenerateInt(1, 33), true)
                .bytes() == expected.bytes());
}

TEST(TileRenderer, ShowsNoSurfaceWhereSubtrahendEndsOutsideInstance) {
  // The subtrahend contains the nearer instance, and ends in the empty space before the farther
  // one.
  const job::RenderRequest request = EvaluateFirstRequest(WrapInAmbientScene(
      MakeMatteShader("1.0 1.0 1.0") + R"(/s  s sphere s sphere 0.0 0.5 0.0 translate union /pair
        pair 0.0 0.0 5.0 translate  pair 5.0 0.0 20.0 translate  union
        s sphere 3.0 uscale 0.0 0.0 5.0 translate difference)",
      33, 1));
  const RenderedImage image(request, device::ListSupportedIsas().front(), 32, true);
  EXPECT_EQ(image.GetChannelValue("R", 16, 0), 0);
  EXPECT_EQ(image.GetChannelValue("R", 23, 0), 1);
}

TEST(TileRenderer, RendersDeeplyInstancedScene) {
  // A row of 2^40 spheres, 4 apart. The third is in front of the camera.
  const RenderedImage image(EvaluateFirstRequest(WrapInAmbientScene(
      MakeMatteShader("1.0 1.0 1.0") + "sphere 4.0 " +
          RepeatText(40, "/step /row row row step 0.0 0.0 translate union step 2.0 mulf ") +
          "/step -8.0 0.0 9.0 translate",
      33, 1)));
  for (const int x : {5, 16, 27}) EXPECT_EQ(image.GetChannelValue("R", x, 0), 1);
  for (const int x : {0, 10, 22, 32}) EXPECT_EQ(image.GetChannelValue("R", x, 0), 0);
}

RC_GTEST_PROP(TileRenderer, IsDeterministicWithEveryExtension, ()) {
  proto::JobOptions options;
  proto::RenderSettings& settings = *options.mutable_settings();
  settings.set_sample_count(GenerateInt(1, 5));
  settings.set_full_float(true);
  for (int pass = proto::DEPTH; pass <= proto::ID; ++pass)
    settings.add_passes(static_cast<proto::Pass>(pass));
  const job::RenderRequest request = EvaluateFirstRequest(
      WrapInSceneWithBackground(MakeRandomSolidWithMaterials(GenerateInt(1, 16))), options);
  const RenderedImage expected(request);
  for (const device::SimdIsa& isa : device::ListSupportedIsas()) {
    RC_ASSERT(RenderedImage(request, isa, GenerateInt(1, 33)).bytes() == expected.bytes());
  }
}

RC_GTEST_PROP(TileRenderer, MatchesReferenceAtFlushFaces, ()) {
  const std::string program = WrapInScene(MakeRandomCoplanarSolid(GenerateInt(2, 10)));
  RC_LOG() << program;
  RC_ASSERT(FindMismatchedPixels(program) == std::vector<std::string>());
}

RC_GTEST_PROP(TileRenderer, IsDeterministicAcrossIsasAndTileSizes, ()) {
  const job::RenderRequest request = EvaluateFirstRequest(
      WrapInScene(MakeRandomSolid(GenerateInt(1, 40)) + MakeRandomCoplanarSolid(8) + "union"));
  const RenderedImage expected(request);
  for (const device::SimdIsa& isa : device::ListSupportedIsas()) {
    RC_ASSERT(RenderedImage(request, isa, GenerateInt(1, 41)).bytes() == expected.bytes());
  }
}

// In each pair, the green solid is inside the red one, and reaches coincident faces by other
// transforms.
RC_GTEST_PROP(TileRenderer, ShowsNoSpeckleWhereFacesCoincide, ()) {
  const std::string pair = ChooseString({
      "red cube  green cube 0.3 1.0 0.7 scale 0.7 0.0 0.1 translate union",
      "red cube  green cube 0.3 uscale 90.0 rotatey 0.1 0.7 0.3 translate union",
      "red plane  green cylinder 0.0 -1.0 0.0 translate 37.0 rotatey 9.0 0.3 7.0 scale union 0.0 "
      "-0.05 0.0 translate",
      "red sphere  green sphere 31.0 rotatex 77.0 rotatey union",
      "red sphere  green sphere 31.0 rotatex union 1.0 0.4 0.7 scale",
      "red cylinder  green cylinder 1.0 0.3 1.0 scale 53.0 rotatey 0.0 0.7 0.0 translate union",
      "red cone  green cone 0.7 uscale 19.0 rotatey union",
      "red cube  red cube 0.6 uscale 0.2 0.7 0.2 translate difference green cube 0.3 uscale 0.3 "
      "0.7 0.2 translate difference",
      "red cylinder  green cylinder 1.0 3.0 1.0 scale 11.0 rotatey 0.0 -1.0 0.0 translate "
      "intersect",
  });
  const std::string program = WrapInAmbientScene(
      fmt::format("{}/red {}/green {} {} 0.1 0.2 {:.3f} translate", MakeMatteShader("1.0 0.0 0.0"),
                  MakeMatteShader("0.0 1.0 0.0"), pair, MakeRandomRotation(), GenerateReal(1, 3)),
      320, 240);
  RC_LOG() << program;
  const RenderedImage image(EvaluateFirstRequest(program));
  RC_PRE(!image.is_camera_inside_solid());
  int green = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) green += image.GetChannelValue("G", x, y) > 0 ? 1 : 0;
  }
  RC_ASSERT(green == 0);
}

TEST(TileRenderer, KeepsValuesAboveOneAndWritesNanAsZero) {
  const RenderedImage image(EvaluateFirstRequest(WrapInAmbientScene(
      MakeMatteShader("7.5 -0.25 0.0 0.0 divf") + "sphere 0.0 0.0 3.0 translate")));
  EXPECT_EQ(image.GetColor(32, 24), (math::Vector3{7.5, -0.25, 0}));
  EXPECT_EQ(image.GetChannelValue("A", 32, 24), 1);
  EXPECT_EQ(image.GetChannelValue("A", 0, 0), 0);
}

TEST(TileRenderer, EndsPathBelowMinThroughput) {
  // Between two mirrors of reflectance 1/2, the 13th reflection has a throughput below 1/4096.
  const RenderedImage image(EvaluateFirstRequest(
      "{ /v /u /face 1.0 1.0 1.0 point 1.0 0.5 1.0 } plane -90.0 rotatex 0.0 0.0 2.0 translate "
      "/wall\n"
      "1.0 1.0 1.0 point [ ] wall wall 180.0 rotatey union 1000 60.0 1 1 \"a\" render"));
  EXPECT_EQ(image.stats().secondary_rays, 12);
}

TEST(TileRenderer, KeepsWeakReflectionOfBrightSource) {
  // A mirror of reflectance 1/8000 faces a source of radiance 4000 behind the camera.
  const auto render = [](const std::string& ambient, const std::string& lights,
                         const std::string& wall) {
    return RenderedImage(
               EvaluateFirstRequest(fmt::format(
                   "{} point [ {} ] {{ /v /u /face 1.0 1.0 1.0 point 0.0 0.000125 1e9 }} plane "
                   "-90.0 rotatex {} 90.0 rotatex 0.0 0.0 -3.0 translate union 1 10.0 1 1 \"a\" "
                   "render",
                   ambient, lights, wall)))
        .GetChannelValue("R", 0, 0);
  };
  const std::string white = "1.0 1.0 1.0";
  const std::string white_wall = MakeMatteShader(white) + "plane";
  EXPECT_NEAR(render(white, "", MakeMatteShader("4000.0 0.0 0.0") + "plane"), 0.5, 0.001);
  EXPECT_NEAR(render("4000.0 0.0 0.0", "", white_wall), 0.5, 0.001);
  EXPECT_NEAR(render(white, "", white_wall + " 4000.0 0.0 finish"), 0.5, 0.001);
  EXPECT_NEAR(
      render("0.0 0.0 0.0",
             "0.0 0.0 -2.0 point 0.0 0.0 -3.0 point 4000.0 0.0 0.0 point 30.0 1.0 spotlight",
             white_wall),
      0.5, 0.001);
  EXPECT_NEAR(render(white, "{ /d 4000.0 0.0 0.0 point } background", white_wall + " 0.0 uscale"),
              0.5, 0.001);
  EXPECT_NEAR(render(white, "",
                     "{ /v /u /face u u mulf 1e-6 lessf { 4000.0 } { 0.1 } if 0.0 0.0 point "
                     "1.0 0.0 1.0 } plane"),
              0.5, 0.001);
  EXPECT_NEAR(render(white, "", MakeMatteShader("8.29405 u u mulf subf expf 0.0 0.0") + "plane"),
              0.5, 0.001);
}

// Each tree would overflow the stack if any stage recursed on it.
TEST(TileRenderer, HandlesDeepTrees) {
  const auto render_chain = [](int count, const std::string& step) {
    const RenderedImage image(EvaluateFirstRequest(
        WrapInAmbientScene(fmt::format("{} sphere /unit {{ /self /i /s i {} eqi {{ s }} "
                                       "{{ {} i 1 addi self self apply }} if }} /grow "
                                       "unit 0 grow grow apply 0.0 0.0 3.0 translate",
                                       MakeMatteShader("1.0 1.0 1.0"), count, step),
                           3, 3)));
    return image.GetChannelValue("R", 1, 1);
  };
  const std::string tiny_sphere =
      "unit 0.001 uscale 0.0 1.0 0.0 translate i real 0.001 mulf rotatez ";
  EXPECT_EQ(render_chain(300'000, "s " + tiny_sphere + "union"), 1);
  EXPECT_EQ(render_chain(100'000, "s " + tiny_sphere + "difference"), 1);
  EXPECT_EQ(
      render_chain(100'000, "s " + tiny_sphere + "i 2 modi 0 eqi { union } { difference } if"), 1);
  EXPECT_EQ(render_chain(100'000, "unit s 0.99999 uscale difference"), 1);
  EXPECT_EQ(render_chain(300'000, "s unit intersect"), 1);
}

}  // namespace
}  // namespace tessera::test
