#include "worker/runtime/scene_query.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/gml.h"
#include "tests/support/rendered_image.h"

namespace tessera::test {
namespace {

// The ray of the center pixel, (16, 16), is parallel to the z axis.
std::shared_ptr<const scene::Scene> MakeScene(const std::string& solid) {
  proto::JobOptions options;
  options.mutable_settings()->set_display_pass(proto::UV);
  const job::RenderRequest request = EvaluateFirstRequest(
      WrapInAmbientScene(MakeMatteShader("1.0 1.0 1.0") + "/m " + solid, 33, 33), options);
  return {request.scene, &request.scene->scene()};
}

void ExpectPickAtCenter(const std::string& solid, scene::CsgNodeType expected_type,
                        gml::ShaderArguments expected) {
  SCOPED_TRACE(solid);
  const std::shared_ptr<const scene::Scene> scene = MakeScene(solid);
  const runtime::PickedSurface picked = runtime::PickSurface(scene, 16, 16).value();
  EXPECT_EQ(scene->csg_nodes[picked.solid_index].type, expected_type);
  EXPECT_EQ(picked.shader_arguments.face, expected.face);
  EXPECT_NEAR(picked.shader_arguments.u, expected.u, 1e-4);
  EXPECT_NEAR(picked.shader_arguments.v, expected.v, 1e-4);
}

TEST(PickSurface, ReturnsPrimitiveAndShaderArguments) {
  ExpectPickAtCenter("m cube -0.25 -0.75 2.0 translate", scene::CsgNodeType::kCube,
                     {0, 0.25, 0.75});
  ExpectPickAtCenter("m cylinder -90.0 rotatex 0.5 0.0 4.0 translate",
                     scene::CsgNodeType::kCylinder, {1, 0.25, 0.5});
  ExpectPickAtCenter("m sphere 0.0 0.0 3.0 translate 0.9 1.5 glass", scene::CsgNodeType::kSphere,
                     {0, 0.5, 0.5});
}

TEST(PickSurface, ReturnsSubtrahendOnItsSurface) {
  ExpectPickAtCenter("m sphere m cube -0.25 -0.5 -1.5 translate difference 0.0 0.0 4.0 translate",
                     scene::CsgNodeType::kCube, {1, 0.25, 0.5});
}

TEST(PickSurface, ReturnsPrimitiveInsideInstance) {
  ExpectPickAtCenter("m sphere 0.0 9.0 0.0 translate m cube union " +
                         RepeatText(18, "/s s s 2.0 0.0 0.0 translate union ") +
                         "-0.5 -0.25 2.0 translate",
                     scene::CsgNodeType::kCube, {0, 0.5, 0.25});
}

TEST(PickSurface, ReturnsNulloptOnMissOrInsideSolid) {
  EXPECT_FALSE(runtime::PickSurface(MakeScene("m sphere 0.0 0.0 9.0 translate"), 0, 0));
  EXPECT_FALSE(runtime::PickSurface(
      MakeScene("m sphere 2.0 uscale m sphere 0.0 0.0 9.0 translate union"), 16, 16));
}

TEST(Preview, OnlyPopsOperandsInShader) {
  const RenderedImage image(EvaluateFirstRequest(WrapInAmbientScene(
      "{ /v /u /face 0.5 0.25 1.0 point 1.0 0.0 1.0 { } cube u 8 8 preview } sphere "
      "0.0 0.0 3.0 translate")));
  EXPECT_EQ(image.GetColor(32, 24), (math::Vector3{0.5, 0.25, 1}));
}

TEST(BoundingSphere, EnclosesBoundedGeometryOnly) {
  const runtime::BoundingSphere sphere =
      runtime::ComputeBoundingSphere(*MakeScene("m cube 2.0 uscale 1.0 0.0 0.0 translate")).value();
  EXPECT_NEAR(Length(sphere.center - math::Vector3{2, 1, 1}), 0, 1e-3);
  EXPECT_NEAR(sphere.radius, std::sqrt(3), 1e-3);
  EXPECT_FALSE(runtime::ComputeBoundingSphere(*MakeScene("m plane")));
  EXPECT_NEAR(runtime::ComputeBoundingSphere(*MakeScene("m plane m cube union")).value().radius,
              0.866, 1e-3);
}

}  // namespace
}  // namespace tessera::test
