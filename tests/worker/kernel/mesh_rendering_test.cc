// Meshes and models in the Whitted integrator, and the reuse of their bottom levels.

#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include "tests/support/gml.h"
#include "tests/support/rendered_image.h"
#include "tests/worker/test_meshes.h"
#include "worker/runtime/scene_query.h"

namespace tessera::test {
namespace {

using math::Affine;
using math::Vector3;

// `square` takes a surface function, and fills the view at z = 1.
constexpr const char* kDefinitions = R"(
    { /v /u /face 1.0 1.0 1.0 point 1.0 0.0 1.0 } /white
    { /v /u /face 1.0 1.0 1.0 point 0.0 0.0 1.0 } /clear
    { /f [ -4.0 -4.0 1.0 point  4.0 -4.0 1.0 point  -4.0 4.0 1.0 point  4.0 4.0 1.0 point ]
      [ 0 2 1  1 2 3 ] f mesh } /square )";

job::RenderRequest MakeRequest(const std::string& solid, const std::string& lights = "",
                               const std::string& ambient = "1.0 1.0 1.0") {
  proto::JobOptions options;
  options.mutable_settings()->set_full_float(true);
  return EvaluateFirstRequest(std::string(kDefinitions) + ambient + " point [ " + lights + " ] " +
                                  solid + " 4 90.0 33 33 \"mesh.exr\" render",
                              options);
}

// Returns a request for `model` in white ambient light, from a camera at the origin.
job::RenderRequest MakeModelRequest(model::PosedModel model) {
  job::RenderRequest request = MakeRequest("white sphere");
  scene::Scene scene = MakeModelScene(std::move(model));
  scene.options = request.scene->scene().options;
  scene.ambient = {1, 1, 1};
  request.scene = job::HashedScene::Create(std::move(scene)).value();
  return request;
}

void ExpectColor(const RenderedImage& image, int x, int y, Vector3 expected) {
  EXPECT_LT(Length(image.GetColor(x, y) - expected), 2e-3)
      << "pixel " << x << ", " << y << " has red " << image.GetColor(x, y).x;
}

TEST(MeshRendering, PassesTriangleIndexAndBarycentricsToSurfaceFunction) {
  const job::RenderRequest request = MakeRequest(
      "{ /v /u /face face real u v point 1.0 0.0 1.0 } square apply 2.0 1.0 0.0 translate");
  ExpectColor(RenderedImage(request), 16, 16, {0, 0.375, 0.25});
  auto scene = std::make_shared<scene::Scene>(request.scene->scene());
  scene->needs_uv = true;
  const runtime::PickedSurface picked = runtime::PickSurface(scene, 32, 0).value();
  EXPECT_EQ(scene->csg_nodes[picked.solid_index].type, scene::CsgNodeType::kMesh);
  EXPECT_EQ(picked.shader_arguments.face, 1);
}

TEST(MeshRendering, AppliesOutermostModifiers) {
  ExpectColor(RenderedImage(MakeRequest("white square apply { /p p 1.0 0.0 1.0 } paint "
                                        "{ /p 0.5 0.25 p getz point 1.0 0.0 1.0 } paint")),
              16, 16, {0.5, 0.25, 1});
  ExpectColor(RenderedImage(MakeRequest("white square apply 0.25 0.0 finish")), 16, 16,
              {0.25, 0.25, 0.25});
  ExpectColor(RenderedImage(MakeRequest("white square apply 9.0 9.0 9.0 point emission "
                                        "1.0 2.0 3.0 point emission")),
              16, 16, {2, 3, 4});
  ExpectColor(RenderedImage(MakeRequest(
                  "white square apply { /v /u /p 0.5 0.25 0.125 point 0.0 1.0 } material")),
              16, 16, {0.5, 0.25, 0.125});
}

// A pane of kt 0.5 and index 1 halves the light on its way in, and again on its way to the camera.
TEST(MeshRendering, GlassAttenuatesCameraAndShadowRays) {
  const std::string light = "0.0 0.0 1.0 point 1.0 1.0 1.0 point light";
  for (const std::string wall : {"white square apply", "white cube -0.5 -0.5 1.0 translate"}) {
    const std::string scene = wall + " 0.0 0.0 1.0 translate clear square apply ";
    ExpectColor(RenderedImage(MakeRequest(scene + "0.5 1.0 glass union", light, "0.0 0.0 0.0")), 16,
                16, {0.25, 0.25, 0.25});
  }
}

TEST(MeshRendering, CastsShadowOnSolid) {
  const RenderedImage image(
      MakeRequest("white plane -90.0 rotatex 0.0 0.0 2.0 translate white square apply 5.0 0.0 0.0 "
                  "translate union",
                  "-1.5 0.0 1.0 point 1.0 1.0 1.0 point light", "0.0 0.0 0.0"));
  ExpectColor(image, 16, 16, {0, 0, 0});
  EXPECT_GT(image.GetColor(4, 16).x, 0.5);
}

TEST(MeshRendering, InterpolatesVertexColorsAndCutsOutAlpha) {
  model::TriangleMesh mesh = MakeSquareMesh();
  mesh.colors = {{0, 1, 1, 0}, {1, 1, 1, 1}, {1, 1, 1, 1}, {0, 1, 1, 0}};
  // The second instance is a mirror image, and the two are merged.
  model::PosedModel model = MakeModel(
      ShareMesh(mesh),
      {Affine::Translate({0, 1, 1}), Affine::Translate({0, -1, 1}) * Affine::Scale({-1, 1, 1})});
  model.materials[0].base_color = {1, 0.5, 0};
  model.materials[0].alpha_mode = model::AlphaMode::kMask;
  const RenderedImage image(MakeModelRequest(model));
  const Vector3 expected = {0.5 + 8.0 / 33, 0.5, 0};
  ExpectColor(image, 24, 8, expected);
  ExpectColor(image, 8, 8, {0, 0, 0});
  ExpectColor(image, 8, 24, expected);
  ExpectColor(image, 24, 24, {0, 0, 0});
}

TEST(MeshRendering, DoesNotDependOnTilesOrInstructionSet) {
  model::PosedModel model = MakeModel(
      ShareMesh(MakeSphereMesh(24)),
      {Affine::Translate({0.5, 0, 2}), Affine::Translate({-1, 0.3, 3}) * Affine::Rotate(0, 20)},
      true);
  model.materials[0] = {.roughness = 0.1F, .alpha = 0.7F, .alpha_mode = model::AlphaMode::kBlend};
  const job::RenderRequest request = MakeModelRequest(model);
  const RenderedImage expected(request);
  EXPECT_GT(expected.stats().secondary_rays, 100);
  for (const device::SimdIsa& isa : device::ListSupportedIsas()) {
    for (const int tile_width : {1, 7, 32})
      EXPECT_EQ(RenderedImage(request, isa, tile_width).bytes(), expected.bytes()) << isa.name;
  }
}

TEST(MeshCompilation, MovingCameraOrInstanceBuildsNoBottomLevel) {
  model::PosedModel model =
      MakeModel(ShareMesh(MakeSphereMesh(4)), {Affine(), Affine::Translate({3, 0, 0}), Affine()});
  model.instances[2].is_animated = true;
  const accel::CompiledScene first = CompileTestScene(MakeModelScene(model));
  ASSERT_EQ(first.mesh_storage.bottom_levels.size(), 2);

  model.instances[2].model_from_mesh = Affine::Translate({0, 3, 0});
  scene::Scene moved = MakeModelScene(model);
  moved.camera.camera_from_world = Affine::Rotate(1, 30) * Affine::Translate({0, 0, 9});
  EXPECT_EQ(CompileTestScene(moved).mesh_storage.bottom_levels, first.mesh_storage.bottom_levels);

  model.instances[1].model_from_mesh = Affine::Translate({4, 0, 0});
  EXPECT_NE(CompileTestScene(MakeModelScene(model)).mesh_storage.bottom_levels[0],
            first.mesh_storage.bottom_levels[0]);
}

}  // namespace
}  // namespace tessera::test
