// Instanced solids and rigid groups: which subtrees become prototypes, and when those are reused.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <memory>
#include <stop_token>
#include <string>

#include "tests/support/gml.h"
#include "tests/support/rendered_image.h"

namespace tessera::test {
namespace {

constexpr uint64_t kMinGroupPrimitives = 200;

struct RowScene {
  std::string modifier;        // of a row of 400 spheres from x = 0
  std::string ball_x = "0.0";  // of one more sphere
  std::string eye = "200.0 0.0 -300.0";
  std::string radius = "0.4";
  std::string lights;
};

accel::CompiledScene CompileRow(const RowScene& row, const std::stop_token& stop = {}) {
  const job::RenderRequest request = EvaluateFirstRequest(fmt::format(
      R"({} sphere {} uscale /ball
         {{ /self /n ball n real 0.0 0.0 translate n 0 eqi {{ }} {{ n 1 subi self self apply union }} if }} /row
         399 row row apply {} ball {} 9.0 0.0 translate union /scene
         1.0 1.0 1.0 point [ {} {} point 0.0 0.0 0.0 point 0.0 1.0 0.0 point camera ]
         scene 1 60.0 8 8 "a.exr" render)",
      MakeMatteShader("1.0 1.0 1.0"), row.radius, row.modifier, row.ball_x, row.lights, row.eye));
  const scene::Scene& scene = request.scene->scene();
  shader::ShaderProgramCache program_cache;
  return accel::CompileScene({request.scene, &scene},
                             scene::PlanInstancingWithThreshold(scene, 1000, kMinGroupPrimitives),
                             program_cache, stop);
}

TEST(RigidGroups, SurviveMovesOfCameraGroupAndOtherSolids) {
  const auto expected = CompileRow({.modifier = "1.0 rotatez"}).solids.prototypes;
  ASSERT_EQ(expected.size(), 1);
  EXPECT_EQ(CompileRow({.modifier = "1.0 rotatez", .eye = "0.0 90.0 90.0"}).solids.prototypes,
            expected);
  EXPECT_EQ(CompileRow({.modifier = "2.0 rotatez"}).solids.prototypes, expected);
  EXPECT_EQ(CompileRow({.modifier = "1.0 rotatez", .ball_x = "5.0"}).solids.prototypes, expected);
  EXPECT_NE(CompileRow({.modifier = "1.0 rotatez", .radius = "0.3"}).solids.prototypes, expected);
}

TEST(RigidGroups, AreCopiedNearCamera) {
  EXPECT_EQ(CompileRow({.eye = "5.0 0.0 -3.0"}).solids.prototypes.size(), 1);
  const accel::CompiledScene compiled = CompileRow({.eye = "5.0 0.0 -0.5"});
  EXPECT_TRUE(compiled.solids.prototypes.empty());
  EXPECT_EQ(compiled.solids.primitives.size(), 401);
}

TEST(RigidGroups, LeaveEmittersToLightSampling) {
  const accel::CompiledScene compiled =
      CompileRow({.modifier = "1.0 1.0 1.0 point emission", .lights = "1 pathtracer"});
  EXPECT_EQ(compiled.kernel_scene.path_lights.emitters.size(), 400);
}

TEST(SceneCompilation, StopLeavesNothingIncompleteInCaches) {
  const std::stop_source stopped;
  stopped.request_stop();
  EXPECT_TRUE(CompileRow({.radius = "0.25"}, stopped.get_token()).solids.primitives.empty());
  EXPECT_GT(CompileRow({.radius = "0.25"}).solids.prototypes.at(0)->solids.primitives.size(), 300);
}

TEST(InstancedGlass, RendersHundredMillionSpheres) {
  // A row of 2^27 spheres, 4 apart, before a white background. The third is in front of the camera.
  const RenderedImage image(EvaluateFirstRequest(
      "{ /v /u /face 1.0 1.0 1.0 point 0.0 0.0 1.0 } sphere 0.5 1.0 glass 4.0 " +
      RepeatText(27, "/step /row row row step 0.0 0.0 translate union step 2.0 mulf ") +
      R"(/step -8.0 0.0 9.0 translate /scene
         0.0 0.0 0.0 point [ { /direction 1.0 1.0 1.0 point } background ] scene 4 60.0 33 1 "a.exr" render)"));
  for (const int x : {5, 16, 27}) EXPECT_EQ(image.GetChannelValue("R", x, 0), 0.25);
  for (const int x : {0, 10, 22, 32}) EXPECT_EQ(image.GetChannelValue("R", x, 0), 1);
}

}  // namespace
}  // namespace tessera::test
