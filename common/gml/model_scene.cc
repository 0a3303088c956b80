#include "common/gml/model_scene.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "common/gml/vm/scene_operators.h"
#include "common/math/projection.h"
#include "common/math/trigonometry.h"
#include "common/model/model.h"

namespace tessera::gml {
namespace {

using math::Vector3;

constexpr double kLumensPerWatt = 683;

double GetAspectRatio(const scene::Scene& scene) {
  return static_cast<double>(scene.options.width) / static_cast<double>(scene.options.height);
}

// Returns null if `name` is empty and there is no camera.
absl::StatusOr<const model::ModelCamera*> FindCamera(std::span<const model::ModelCamera> cameras,
                                                     const std::string& name) {
  if (name.empty()) return cameras.empty() ? nullptr : cameras.data();
  std::vector<std::string> names;
  for (const model::ModelCamera& camera : cameras) {
    if (camera.name == name || camera.node_name == name) return &camera;
    names.push_back(fmt::format("\"{}\"", camera.name));
  }
  return NotFoundError("there is no camera named \"{}\"; the model has {}", name,
                       names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
}

void UseModelCamera(const model::ModelCamera& camera, const ModelSceneOptions& options,
                    scene::Scene& scene) {
  if (camera.aspect_ratio && !options.has_size) {
    scene.options.width = std::llround(
        std::clamp<double>(static_cast<double>(scene.options.height) * *camera.aspect_ratio, 1,
                           scene::kMaxImageDimension));
  }
  scene.camera.camera_from_world = camera.model_from_camera.Inverse().value_or(math::Affine());
  scene.camera.orthographic_height = camera.orthographic_height.value_or(0);
  if (camera.orthographic_height || options.has_fov) return;
  const double screen_height = math::ComputeScreenWidth(camera.vertical_fov_degrees);
  scene.camera.fov_degrees = 2 * math::Atan2Degrees(screen_height * GetAspectRatio(scene), 2);
}

// Looks at the center of `bounds` from the front, above and to the right, and from as close as
// leaves a margin around all of its corners.
void FitCameraToBounds(const math::Aabb& bounds, scene::Scene& scene) {
  constexpr double kMarginFactor = 1.1;
  if (bounds.empty()) return;
  const Vector3 lower = {bounds.lower[0], bounds.lower[1], bounds.lower[2]};
  const Vector3 upper = {bounds.upper[0], bounds.upper[1], bounds.upper[2]};
  const Vector3 half_size = (upper - lower) / 2;
  const math::Affine rotation = MakeLookAtTransform({}, {-0.5, -0.4, 1}, {0, 1, 0}).value();
  const double half_width = math::ComputeScreenWidth(scene.camera.fov_degrees) / 2 / kMarginFactor;
  const double half_height = half_width / GetAspectRatio(scene);
  double distance = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const auto offset = [&](int axis) { return half_size[axis] * (corner >> axis & 1 ? 1 : -1); };
    const Vector3 point = rotation * Vector3{offset(0), offset(1), offset(2)};
    distance = std::max({distance, std::abs(point.x) / half_width - point.z,
                         std::abs(point.y) / half_height - point.z});
  }
  scene.camera.camera_from_world = math::Affine::Translate({0, 0, distance}) * rotation *
                                   math::Affine::Translate(-(lower + half_size));
  scene.camera.target_distance = distance;
}

scene::Light ConvertLight(const model::PunctualLight& source) {
  using enum model::PunctualLight::Type;
  scene::Light light = {.color = source.intensity / kLumensPerWatt, .is_physical = true};
  if (source.type != kPoint) light.direction = source.direction;
  if (source.type == kDirectional) return light;
  light.position = source.position;
  light.type = source.type == kSpot ? scene::LightType::kSpot : scene::LightType::kPoint;
  if (source.type == kSpot) {
    light.cutoff_degrees = source.outer_cone_degrees;
    light.inner_cone_degrees = source.inner_cone_degrees;
  }
  return light;
}

bool HasEmissiveMesh(const model::PosedModel& model) {
  return std::ranges::any_of(model.instances, [&](const model::MeshInstance& instance) {
    return std::ranges::max(model.materials[instance.material_index].emission) > 0;
  });
}

// Returns a gray studio: a gradient from the floor to the ceiling, and two soft boxes above the
// default camera. It is computed with integers, so that every host gets the same digest.
scene::Environment MakeNeutralEnvironment() {
  constexpr int kWidth = 128;
  constexpr int kHeight = 64;
  constexpr int kMaxLevel = 4095;
  constexpr double kMaxRadiance = 8;
  std::string file = fmt::format("P6 {} {} {}\n", kWidth, kHeight, kMaxLevel);
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      // From 0 outside the box to 4 inside its soft edge.
      const auto get_coverage = [&](int center_x, int center_y) {
        return std::clamp(std::min(10 - std::abs(x - center_x), 7 - std::abs(y - center_y)), 0, 4);
      };
      const int level = 400 - 5 * y + 800 * get_coverage(12, 17) + 250 * get_coverage(98, 21);
      for (int channel = 0; channel < 3; ++channel) {
        file += {static_cast<char>(level >> 8), static_cast<char>(level & 0xFF)};
      }
    }
  }
  proto::TextureSource source;
  source.set_file_contents(std::move(file));
  return {image::Texture::Decode(std::move(source)).value(), 0, kMaxRadiance};
}

// The Whitted integrator gets no light from an environment or from emissive surfaces.
void AddPreviewLighting(scene::Scene& scene) {
  const auto& [right, up, forward] = scene.camera.camera_from_world.rows;
  scene.ambient = {0.25, 0.25, 0.25};
  scene.lights.push_back({.color = {0.75, 0.75, 0.75},
                          .direction = forward.gradient + right.gradient / 2 - up.gradient / 2});
}

}  // namespace

absl::Status CompleteModelScene(const Program& program, const ModelSceneOptions& options,
                                scene::Scene& scene) {
  const model::PosedModel& pose = *scene.models.front();
  ASSIGN_OR_RETURN(const model::ModelCamera* const camera,
                   FindCamera(pose.cameras, options.camera_name));
  if (camera != nullptr) {
    UseModelCamera(*camera, options, scene);
  } else {
    // The view is fitted at time 0, so that it does not follow an animation.
    ASSIGN_OR_RETURN(const FileLoader::File file, LoadFile(program, program.file_references[0], 0));
    FitCameraToBounds(model::ComputeBounds(*std::get<FileLoader::Model>(file.contents)->Pose(0)),
                      scene);
  }

  for (const model::PunctualLight& light : pose.lights) scene.lights.push_back(ConvertLight(light));
  if (!scene.lights.empty()) return absl::OkStatus();
  if (scene.integrator == scene::IntegratorType::kWhitted) AddPreviewLighting(scene);
  if (options.allows_default_environment && !HasEmissiveMesh(pose)) {
    static const scene::Environment neutral_environment = MakeNeutralEnvironment();
    scene.environment = neutral_environment;
  }
  return absl::OkStatus();
}

}  // namespace tessera::gml
