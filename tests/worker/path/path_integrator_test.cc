// The path integrator, on scenes whose radiance is known.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <memory>
#include <numbers>
#include <string>
#include <vector>

#include "common/scene/instancing_plan.h"
#include "tests/support/gml.h"
#include "tests/support/rendered_image.h"

namespace tessera::test {
namespace {

using math::Vector3;

constexpr const char* kPrelude = R"(
  { /v /u /face 0.5 0.5 0.5 point 1.0 0.0 1.0 } /gray
  { /v /u /face 0.0 0.0 0.0 point 0.0 0.0 1.0 } /black
  { /v /u /face 1.0 1.0 1.0 point 0.0 0.0 1.0 } /clear
  { /roughness /metallic { /v /u /p 1.0 1.0 1.0 point metallic roughness } material } /white-material
  { 1.0 1.0 1.0 point emission } /glowing
  { /direction 1.0 1.0 1.0 point } background /white-sky
  % Both cameras look at the origin, along +z and from just above the plane y = 0.
  0.0 0.0 -5.0 point 0.0 0.0 0.0 point 0.0 1.0 0.0 point camera /front-camera
  0.0 0.5 -5.0 point 0.0 0.0 0.0 point 0.0 1.0 0.0 point camera /low-camera
  gray plane /floor-plane
  gray sphere 0.0 uscale /nothing
)";

// A box mesh, or a rectangle if it is flat along one axis.
struct BoxMesh {
  Vector3 lower;
  Vector3 upper;
  model::PbrMaterial material;
  bool is_doubled = false;  // whether the mesh has a second box, which touches its far side
};

struct TestScene {
  std::string solid = "nothing";
  std::string lights;
  std::vector<BoxMesh> meshes;
  int depth = 0;
  double fov_degrees = 0.001;
  std::string ambient = "0.0 0.0 0.0";
  std::function<void(kernel::KernelLights&)> edit_lights;
};

constexpr int kImageSize = 8;

job::RenderRequest EvaluateScene(const TestScene& scene, const std::string& integrator) {
  proto::JobOptions options;
  options.mutable_settings()->set_full_float(true);
  return EvaluateFirstRequest(
      fmt::format("{0} {1} /scene {2} point [ {3} {4} ] scene {5} {6:f} {7} {7} \"a.exr\" render",
                  kPrelude, scene.solid, scene.ambient, scene.lights, integrator, scene.depth,
                  scene.fov_degrees, kImageSize),
      options);
}

std::shared_ptr<const model::TriangleMesh> CreateMesh(const BoxMesh& box) {
  auto mesh = std::make_shared<model::TriangleMesh>();
  const Array<model::Float3, 2> corners = {ToFloats(box.lower), ToFloats(box.upper)};
  for (uint32_t corner = 0; corner < 8; ++corner) {
    mesh->positions.push_back(
        {corners[corner & 1][0], corners[corner >> 1 & 1][1], corners[corner >> 2][2]});
    mesh->uv_sets[0].push_back({static_cast<float>(corner & 1), static_cast<float>(corner >> 2)});
    mesh->digest += fmt::format("{} ", mesh->positions.back()[corner % 3]);
  }
  for (int axis = 0; axis < 3; ++axis) {
    const uint32_t far = 1 << axis;
    const uint32_t u = 1 << (axis + 1) % 3;
    const uint32_t v = 1 << (axis + 2) % 3;
    mesh->triangles.insert(mesh->triangles.end(), {{0, v, u + v}, {0, u + v, u}});
    if (box.lower[axis] == box.upper[axis]) continue;
    mesh->triangles.insert(mesh->triangles.end(),
                           {{far, far + u + v, far + v}, {far, far + u, far + u + v}});
  }
  if (!box.is_doubled) return mesh;
  const model::TriangleMesh first = *mesh;
  for (model::Float3 position : first.positions) {
    position[2] += corners[1][2] - corners[0][2];
    mesh->positions.push_back(position);
    mesh->uv_sets[0].emplace_back();
  }
  for (const auto& triangle : first.triangles)
    mesh->triangles.push_back({triangle[0] + 8, triangle[1] + 8, triangle[2] + 8});
  return mesh;
}

void AddMeshes(const std::vector<BoxMesh>& meshes, scene::Scene& scene) {
  if (meshes.empty()) return;
  auto model = std::make_shared<model::PosedModel>();
  model->node_names = {"box"};
  for (uint32_t index = 0; index < meshes.size(); ++index) {
    model->meshes.push_back(CreateMesh(meshes[index]));
    model->materials.push_back(meshes[index].material);
    model->instances.push_back({.mesh_index = index, .material_index = index});
  }
  scene.models = {model};
  const auto root = static_cast<uint32_t>(scene.csg_nodes.size() - 1);
  scene.csg_nodes.push_back({0, {0}, scene::CsgNodeType::kModel});
  scene.csg_nodes.push_back({root, {root + 1}, scene::CsgNodeType::kUnion});
}

// Returns the red channel of each pixel. `pixels_per_batch` pixels are traced together.
std::vector<double> RenderPixels(const TestScene& test_scene, int sample_count,
                                 const device::SimdIsa& isa = device::ListSupportedIsas().front(),
                                 int pixels_per_batch = kImageSize * kImageSize) {
  const job::RenderRequest request = EvaluateScene(test_scene, "1 pathtracer");
  auto scene = std::make_shared<scene::Scene>(request.scene->scene());
  AddMeshes(test_scene.meshes, *scene);
  shader::ShaderProgramCache program_cache;
  accel::CompiledScene compiled =
      accel::CompileScene(scene, scene::PlanInstancing(*scene), program_cache);
  if (test_scene.edit_lights) test_scene.edit_lights(compiled.kernel_scene.path_lights);

  std::vector<device::PixelSums> pixels(size_t{kImageSize} * kImageSize);
  const std::unique_ptr<device::TileRenderer> renderer = isa.make_tile_renderer();
  std::vector<device::PixelSums*> batch;
  kernel::RenderStats stats;
  for (int index = 0; index < std::ssize(pixels); ++index) {
    pixels[index].x = index % kImageSize;
    pixels[index].y = index / kImageSize;
    batch.push_back(&pixels[index]);
    if (std::ssize(batch) < pixels_per_batch) continue;
    EXPECT_FALSE(renderer->TracePaths(compiled, {}, {}, batch, {0, sample_count}, stats));
    batch.clear();
  }
  std::vector<double> values;
  values.reserve(pixels.size());
  for (const device::PixelSums& pixel : pixels) values.push_back(pixel.channels[0] / sample_count);
  return values;
}

double RenderMean(const TestScene& scene, int sample_count = 256) {
  double sum = 0;
  for (const double value : RenderPixels(scene, sample_count)) sum += value;
  return sum / (kImageSize * kImageSize);
}

model::PbrMaterial MakeEmissive() {
  return {.base_color = {0, 0, 0}, .metallic = 0, .emission = {1, 1, 1}, .specular = 0};
}

model::PbrMaterial MakeGlass(float ior) {
  return {.metallic = 0, .roughness = 0, .ior = ior, .transmission = 1, .has_volume = true};
}

// Returns the form factor from a point to a parallel square that is centered over it.
double ComputeSquareFormFactor(double half_side, double height) {
  const double ratio = half_side / std::hypot(half_side, height);
  return 4 / std::numbers::pi * ratio * std::atan(ratio);
}

// Returns the transmittance at normal incidence of a stack of interfaces between `iors`.
double ComputeStackTransmittance(const std::vector<double>& iors) {
  double resistance = 1;
  for (size_t index = 1; index < iors.size(); ++index) {
    const double reflectance =
        std::pow((iors[index] - iors[index - 1]) / (iors[index] + iors[index - 1]), 2);
    resistance += reflectance / (1 - reflectance);
  }
  return 1 / resistance;
}

TEST(PathIntegrator, MatchesClosedFormForSphereLight) {
  EXPECT_NEAR(RenderMean({"floor-plane black sphere 0.0 3.0 0.0 translate glowing apply union",
                          "low-camera"}),
              0.5 / 9, 1e-4);
}

TEST(PathIntegrator, MatchesClosedFormForDiskLight) {
  EXPECT_NEAR(RenderMean({"floor-plane black cylinder 1.0 0.01 1.0 scale 0.0 2.0 0.0 translate "
                          "glowing apply union",
                          "low-camera"}),
              0.5 / 5, 1e-3);
}

TEST(PathIntegrator, MatchesClosedFormForSquareLights) {
  // The larger is sampled by solid angle, and the smaller by area.
  for (const double size : {1.5, 0.1}) {
    const double expected = 0.5 * ComputeSquareFormFactor(size, 2);
    EXPECT_NEAR(
        RenderMean(
            {"floor-plane", "low-camera", {{{-size, 2, -size}, {size, 2, size}, MakeEmissive()}}}),
        expected, 0.003 * expected);
  }
}

TEST(PathIntegrator, ModulatesEmittersByTextureAndAlpha) {
  proto::TextureSource source;
  source.set_file_contents(std::string("P6 2 1 255\n\0\0\0\xFF\xFF\xFF", 17));
  model::PbrMaterial textured = MakeEmissive();
  textured.GetTexture(model::TextureSlot::kEmission) = {.texture = *image::Texture::Decode(source),
                                                        .is_nearest = true};
  model::PbrMaterial blended = MakeEmissive();
  blended.alpha_mode = model::AlphaMode::kBlend;
  blended.alpha = 0.5F;
  for (const model::PbrMaterial& material : {textured, blended}) {
    EXPECT_NEAR(RenderMean({"floor-plane", "low-camera", {{{-1, 2, -1}, {1, 2, 1}, material}}}),
                0.25 * ComputeSquareFormFactor(1, 2), 0.002);
  }
}

TEST(PathIntegrator, CountsBouncesAfterFirstHit) {
  // Each scattering halves the radiance in a closed gray room that emits 1.
  for (const int depth : {0, 1, 7}) {
    EXPECT_NEAR(
        RenderMean(
            {.solid = "gray sphere 9.0 uscale gray sphere 8.0 uscale difference glowing apply",
             .depth = depth}),
        2 - std::pow(0.5, depth + 1), 0.01);
  }
}

TEST(PathIntegrator, WhiteObjectsVanishInWhiteFurnace) {
  for (const std::string material :
       {"1.0 0.3 white-material apply", "1.0 1.0 white-material apply",
        "0.0 0.4 white-material apply", "0.0 0.3 white-material apply 1.0 1.5 glass",
        "0.0 1.0 white-material apply 1.0 1.5 glass", "1.0 1.5 glass",
        // This surface asks to reflect 170%.
        "{ /p 1.0 1.0 1.0 point 0.9 0.8 1.0 } paint"}) {
    EXPECT_NEAR(RenderMean({.solid = "clear sphere " + material,
                            .lights = "front-camera white-sky",
                            .depth = 100,
                            .fov_degrees = 20},
                           128),
                1, 0.02)
        << material;
  }
}

TestScene MakeSceneWithEveryFeature() {
  return {.solid =
              "floor-plane 0.0 -1.0 0.0 translate "
              "clear sphere 0.0 0.5 white-material apply 1.0 1.5 glass union "
              "clear cube 1.0 0.4 white-material apply 1.2 -1.0 0.0 translate union "
              "black sphere -2.5 1.5 0.0 translate glowing apply union "
              "black cone 2.0 uscale 3.0 1.0 0.0 translate glowing apply union",
          .lights = "front-camera { gety clampf /y y y y point } background",
          .meshes = {{{-1, 2.5, -2}, {1, 3, 1}, MakeEmissive()},
                     {{-2, -0.9, -1},
                      {-1.2, 0, 0},
                      {.metallic = 0, .roughness = 0.3F, .clearcoat = 1}}},
          .depth = 3,
          .fov_degrees = 40};
}

TEST(PathIntegrator, LightSamplingAndBsdfSamplingAgree) {
  TestScene scene = MakeSceneWithEveryFeature();
  const double expected = RenderMean(scene, 512);
  scene.edit_lights = [](kernel::KernelLights& lights) { lights.uses_mis = false; };
  EXPECT_NEAR(RenderMean(scene, 1024), expected, 0.02 * expected);
  scene.edit_lights = [](kernel::KernelLights& lights) {
    lights.candidate_count = 0;
    lights.environment.level_count = 0;
  };
  EXPECT_NEAR(RenderMean(scene, 1024), expected, 0.02 * expected);
}

TEST(PathIntegrator, ErrorFallsAtLeastAsInverseSquareRoot) {
  const TestScene scene = MakeSceneWithEveryFeature();
  const std::vector<double> reference = RenderPixels(scene, 4096);
  const auto compute_error = [&](int sample_count) {
    const std::vector<double> pixels = RenderPixels(scene, sample_count);
    double sum = 0;
    for (size_t index = 0; index < pixels.size(); ++index)
      sum += std::abs(pixels[index] - reference[index]);
    return sum;
  };
  EXPECT_LT(compute_error(256), compute_error(4) / 8);
}

TEST(PathIntegrator, GivesSameBitsForAnyBatchAndInstructionSet) {
  TestScene scene = MakeSceneWithEveryFeature();
  scene.lights += " 1.0 -2.0 1.0 point 0.5 0.5 0.5 point light";
  scene.meshes.push_back({{-1, -0.9, -3}, {0, 0.2, -2}, MakeGlass(1.3F)});
  const std::vector<double> expected = RenderPixels(scene, 37);
  for (const device::SimdIsa& isa : device::ListSupportedIsas()) {
    for (const int pixels_per_batch : {1, 16})
      EXPECT_EQ(RenderPixels(scene, 37, isa, pixels_per_batch), expected) << isa.name;
  }
}

void ExpectWhittedRadiance(const TestScene& scene, double relative_tolerance) {
  const double expected = RenderedImage(EvaluateScene(scene, "")).GetColor(4, 4).x;
  EXPECT_GT(expected, 0.01);
  EXPECT_NEAR(RenderMean(scene), expected, relative_tolerance * expected);
}

TEST(PathIntegrator, LightsConvexSolidAsWhittedDoes) {
  ExpectWhittedRadiance(
      {.solid = "gray sphere", .lights = "front-camera", .ambient = "0.8 0.8 0.8"}, 1e-3);
  ExpectWhittedRadiance(
      {"{ /v /u /face 0.9 0.9 0.9 point 0.8 0.7 5.0 } sphere",
       "front-camera 1.0 -1.0 2.0 point 0.5 0.5 0.5 point light "
       "2.0 1.0 -4.0 point 1.0 1.0 1.0 point pointlight "
       "-1.0 0.0 -3.0 point 0.0 0.0 0.0 point 1.0 1.0 1.0 point 30.0 4.0 spotlight"},
      1e-3);
}

TEST(PathIntegrator, TintsShadowsOfDeltaLightsAsWhittedDoes) {
  ExpectWhittedRadiance({"floor-plane { /v /u /face 0.9 0.9 0.9 point 0.0 0.0 1.0 } sphere "
                         "0.0 3.0 0.0 translate 0.8 1.5 glass union",
                         "low-camera 0.1 -1.0 0.0 point 1.0 1.0 1.0 point light"},
                        1e-3);
}

TEST(PathIntegrator, SamplesManyDeltaLightsWithoutBias) {
  TestScene scene = {"floor-plane", "low-camera"};
  for (int index = 0; index < 50; ++index) {
    scene.lights += fmt::format(" {}.0 {}.5 {}.0 point 0.1 0.1 0.1 point pointlight",
                                index * 7 % 41 - 20, index % 9 - 2, index * 3 % 17);
  }
  ExpectWhittedRadiance(scene, 0.01);
}

TEST(PathIntegrator, AbsorbsInsideVolume) {
  model::PbrMaterial glass = MakeGlass(1);
  glass.attenuation_color = {0.5F, 1, 1};
  glass.attenuation_distance = 1;
  EXPECT_NEAR(RenderMean({.lights = "front-camera white-sky",
                          .meshes = {{{-1, -2, 0}, {2, 1, 2}, glass}},
                          .depth = 4}),
              0.25, 1e-3);
}

TEST(PathIntegrator, DoesNotRefractBetweenTouchingPartsOfOneMesh) {
  model::PbrMaterial glass = MakeGlass(2);
  const auto render = [&](const BoxMesh& box) {
    return RenderMean({.lights = "front-camera",
                       .meshes = {{{-9, -8, 9}, {9, 9, 9}, MakeEmissive()}, box},
                       .depth = 30});
  };
  EXPECT_NEAR(render({{-2, -3, 0}, {3, 2, 2}, glass, true}), ComputeStackTransmittance({1, 2, 1}),
              0.01);
  glass.attenuation_color = {0.8F, 1, 1};
  glass.attenuation_distance = 1;
  EXPECT_NEAR(render({{-2, -3, 0}, {3, 2, 2}, glass, true}),
              render({{-2, -3, 0}, {3, 2, 4}, glass}), 0.01);
}

TEST(PathIntegrator, RefractsByRatioOfIndicesBetweenMeshes) {
  const BoxMesh backlight = {{-9, -8, 9}, {9, 9, 9}, MakeEmissive()};
  const BoxMesh outer = {{-2, -3, 0}, {3, 2, 3}, MakeGlass(2)};
  const auto render_with = [&](const BoxMesh& other) {
    return RenderMean({.lights = "front-camera", .meshes = {backlight, outer, other}, .depth = 30});
  };
  // The second mesh is inside the first, and then overlaps it.
  EXPECT_NEAR(render_with({{-1, -2, 1}, {2, 1, 2}, MakeGlass(2.5F)}),
              ComputeStackTransmittance({1, 2, 2.5, 2, 1}), 0.01);
  EXPECT_NEAR(render_with({{-1, -2, 2}, {2, 1, 5}, MakeGlass(2.5F)}),
              ComputeStackTransmittance({1, 2, 2.5, 1}), 0.01);
  // It touches the far side, and then the near side.
  EXPECT_NEAR(render_with({{-1, -2, 3}, {2, 1, 5}, MakeGlass(2.5F)}),
              ComputeStackTransmittance({1, 2, 2.5, 1}), 0.01);
  EXPECT_NEAR(render_with({{-1, -2, -1}, {2, 1, 0}, MakeGlass(2.5F)}),
              ComputeStackTransmittance({1, 2.5, 2, 1}), 0.01);

  // A solid is inside it, and then touches it.
  const auto render_with_solid = [&](const std::string& front) {
    return RenderMean({.solid = "clear cube -0.5 -0.5 " + front + " translate 1.0 2.5 glass",
                       .lights = "front-camera",
                       .meshes = {backlight, outer},
                       .depth = 30});
  };
  EXPECT_NEAR(render_with_solid("1.0"), ComputeStackTransmittance({1, 2, 2.5, 2, 1}), 0.01);
  EXPECT_NEAR(render_with_solid("3.0"), ComputeStackTransmittance({1, 2, 2.5, 1}), 0.01);
}

}  // namespace
}  // namespace tessera::test
