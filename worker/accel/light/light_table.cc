#include "worker/accel/light/light_table.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <numbers>
#include <utility>

#include "common/math/aabb.h"
#include "common/math/light_falloff.h"
#include "common/math/trigonometry.h"
#include "worker/kernel/geometry/surface_attributes.h"
#include "worker/kernel/light/light_bvh.h"

namespace tessera::accel {
namespace {

using kernel::CompiledLight;
using kernel::EmitterType;
using kernel::kInvalidIndex;
using kernel::LightType;
using math::Vector3;

// The tables take 170 bytes for each.
constexpr size_t kMaxEmitters = size_t{1} << 22;
// With more point lights and spotlights than this, they join the BVH.
constexpr int kMaxEnumeratedLights = 8;
// With fewer emitters, the BVH chooses so well that a second candidate is not worth its time.
constexpr size_t kMinResampledEmitters = 64;
// Sums of powers must stay finite as floats.
constexpr double kMaxPower = 1e30;

Vector3 ToVector(const Array<float, 3>& values) { return {values[0], values[1], values[2]}; }

double GetBrightness(Vector3 color) {
  return std::abs(color.x) + std::abs(color.y) + std::abs(color.z);
}

float GetConeCosine(double degrees) {
  return degrees < 0 ? math::kInfinity
                     : static_cast<float>(math::CosDegrees(std::min(degrees, 180.0)));
}

// `axis` is a unit normal, or 0 for an emitter that faces every way. Such an emitter's power is
// twice its radiant intensity, and a flat one's is its radiant intensity along `axis`.
kernel::LightBounds MakeBounds(Vector3 center, double radius, Vector3 axis, double power) {
  return {ToFloats(center), static_cast<float>(radius), ToFloats(axis),
          static_cast<float>(std::min(power, kMaxPower))};
}

bool IsUniformScale(const math::Affine& transform) {
  const auto& [x, y, z] = transform.rows;
  const double scale_squared = Dot(x.gradient, x.gradient);
  return std::abs(Dot(y.gradient, y.gradient) - scale_squared) +
             std::abs(Dot(z.gradient, z.gradient) - scale_squared) +
             std::abs(Dot(x.gradient, y.gradient)) + std::abs(Dot(y.gradient, z.gradient)) +
             std::abs(Dot(z.gradient, x.gradient)) <
         1e-6 * scale_squared;
}

kernel::KernelEnvironment MakeEnvironment(const scene::Scene& scene, math::Affine render_from_map) {
  kernel::KernelEnvironment environment;
  if (scene.environment) {
    environment.map = scene.environment->texture->view;
    environment.strength = static_cast<float>(scene.environment->strength);
    render_from_map =
        render_from_map * math::Affine::Rotate(1, scene.environment->rotation_degrees);
  }
  environment.axes = {ToFloats(render_from_map.TransformVector({1, 0, 0})),
                      ToFloats(render_from_map.TransformVector({0, 1, 0})),
                      ToFloats(render_from_map.TransformVector({0, 0, 1}))};
  return environment;
}

}  // namespace

CompiledLight CompileLight(const scene::Light& light, const math::Affine& render_from_world) {
  LightType type = LightType::kDirectional;
  if (light.type == scene::LightType::kPoint) type = LightType::kPoint;
  if (light.type == scene::LightType::kSpot) type = LightType::kSpot;
  return {
      .type = type,
      .is_physical = light.is_physical,
      .color = ToFloats(light.is_physical ? light.color / std::numbers::pi : light.color),
      .position = ToFloats(render_from_world * light.position),
      .reverse_direction = ToFloats(Normalize(-render_from_world.TransformVector(light.direction))),
      .cutoff_cosine = GetConeCosine(light.cutoff_degrees),
      .inner_cosine = GetConeCosine(light.inner_cone_degrees),
      .spot_exponent = static_cast<float>(light.spot_exponent)};
}

int32_t LightTable::AddSolid(scene::CsgNodeType type, const math::Affine& render_from_object,
                             Vector3 radiance) {
  if (type == scene::CsgNodeType::kPlane || emitters_.size() >= kMaxEmitters) return kInvalidIndex;
  if (type == scene::CsgNodeType::kSphere && IsUniformScale(render_from_object)) {
    const Vector3 center = render_from_object * Vector3{};
    const double radius = Length(render_from_object.rows[0].gradient);
    return AddEmitter({ToFloats(radiance),
                       EmitterType::kSphere,
                       ToFloats(center),
                       {math::ToFloats({radius, 0, 0})}},
                      MakeBounds(center, radius, {},
                                 GetBrightness(radiance) * 2 * std::numbers::pi * radius * radius));
  }

  // Each primitive's bounding box has its upper corner at (1, 1, 1).
  Vector3 lower = {-1, type == scene::CsgNodeType::kSphere ? -1.0 : 0.0, -1};
  if (type == scene::CsgNodeType::kCube) lower = {};
  const Vector3 corner = render_from_object * lower;
  const Vector3 x = render_from_object.TransformVector({1 - lower.x, 0, 0});
  const Vector3 y = render_from_object.TransformVector({0, 1 - lower.y, 0});
  const Vector3 z = render_from_object.TransformVector({0, 0, 1 - lower.z});
  const double longest_diagonal =
      std::max({Length(x + y + z), Length(x + y - z), Length(x - y + z), Length(x - y - z)});
  const double half_area = Length(Cross(x, y)) + Length(Cross(y, z)) + Length(Cross(z, x));
  return AddEmitter({ToFloats(radiance),
                     EmitterType::kBox,
                     ToFloats(corner),
                     {ToFloats(x), ToFloats(y), ToFloats(z)}},
                    MakeBounds(corner + (x + y + z) / 2, longest_diagonal / 2, {},
                               GetBrightness(radiance) * half_area));
}

int32_t LightTable::AddMesh(std::span<const model::Float3> positions,
                            std::span<const model::Triangle> triangles,
                            const math::Affine& render_from_mesh,
                            const kernel::KernelMaterial* material, Vector3 radiance) {
  bool is_textured = material != nullptr && material->alpha_mode != kernel::AlphaMode::kOpaque;
  if (material != nullptr && radiance == Vector3{}) {
    radiance = ToVector(material->emission);
    is_textured |= material->textures.emission != kernel::kNoTexture;
  }
  if (radiance == Vector3{} || emitters_.size() + triangles.size() > kMaxEmitters)
    return kInvalidIndex;

  const auto first_light = static_cast<int32_t>(emitters_.size());
  for (const model::Triangle& triangle : triangles) {
    const Vector3 a = render_from_mesh * ToVector(positions[triangle[0]]);
    const Vector3 b = render_from_mesh * ToVector(positions[triangle[1]]);
    const Vector3 c = render_from_mesh * ToVector(positions[triangle[2]]);
    const Vector3 center = (a + b + c) / 3;
    const Vector3 area_normal = Cross(b - a, c - a) / 2;
    AddEmitter(
        {ToFloats(radiance),
         is_textured ? EmitterType::kTexturedTriangle : EmitterType::kTriangle,
         ToFloats(a),
         {ToFloats(b - a), ToFloats(c - a)}},
        MakeBounds(center, std::max({Length(a - center), Length(b - center), Length(c - center)}),
                   Normalize(area_normal), GetBrightness(radiance) * Length(area_normal)));
  }
  return first_light;
}

kernel::KernelLights LightTable::Build(const scene::Scene& scene,
                                       const math::Affine& render_from_world,
                                       ArrayView<CompiledLight> delta_lights) {
  kernel::KernelLights lights;
  lights.environment = MakeEnvironment(scene, render_from_world);
  if (scene.integrator != scene::IntegratorType::kPath) return lights;

  lights.enumerated_count = AddDeltaLights(delta_lights);
  lights.delta_lights = delta_lights_;
  BuildBvh();
  lights.emitters = emitters_;
  lights.emitter_indices = emitter_indices_;
  lights.bvh_nodes = bvh_.nodes;
  lights.bvh_left_counts = bvh_.left_counts;
  lights.candidate_count = emitters_.size() < kMinResampledEmitters ? 1 : 2;

  importance_map_ = BuildImportanceMap(scene);
  lights.environment.level_count = importance_map_.level_count;
  lights.environment.quadtree = importance_map_.quadtree;
  lights.environment.densities = importance_map_.densities;
  return lights;
}

int32_t LightTable::AddEmitter(const kernel::Emitter& emitter, const kernel::LightBounds& bounds) {
  const auto light_index = static_cast<int32_t>(emitters_.size());
  emitters_.push_back(emitter);
  if (bounds.power > 0 && Length(ToVector(bounds.center)) + bounds.radius < math::kMaxRayDistance)
    refs_.push_back({bounds, light_index});
  return light_index;
}

int32_t LightTable::AddDeltaLights(ArrayView<CompiledLight> delta_lights) {
  const auto is_directional = [](const CompiledLight& light) {
    return light.type == LightType::kDirectional;
  };
  std::ranges::copy_if(delta_lights, std::back_inserter(delta_lights_), is_directional);
  const auto directional_count = static_cast<int32_t>(delta_lights_.size());
  std::ranges::remove_copy_if(delta_lights, std::back_inserter(delta_lights_), is_directional);
  if (std::ssize(delta_lights_) <= directional_count + kMaxEnumeratedLights)
    return static_cast<int32_t>(delta_lights_.size());

  for (int32_t index = directional_count; index < std::ssize(delta_lights_); ++index) {
    const CompiledLight& light = delta_lights_[index];
    const double intensity = std::numbers::pi * GetBrightness(ToVector(light.color)) *
                             (light.is_physical ? 1 : math::kLightFalloffScale);
    // With this radius, the BVH's estimate falls off as a GML light does.
    const double radius =
        light.is_physical ? 0
                          : std::sqrt(math::kLightFalloffOffset / kernel::kLightDistanceSoftening);
    AddEmitter({.type = EmitterType::kDelta, .edges = {{{std::bit_cast<float>(index)}}}},
               MakeBounds(ToVector(light.position), radius, {}, 2 * intensity));
  }
  return directional_count;
}

void LightTable::BuildBvh() {
  bvh_ = BuildLightBvh(refs_);
  emitter_indices_.assign(emitters_.size(), kInvalidIndex);
  std::vector<kernel::Emitter> leaves;
  leaves.reserve(refs_.size());
  for (const LightRef& ref : std::exchange(refs_, {})) {
    emitter_indices_[ref.light_index] = static_cast<int32_t>(leaves.size());
    leaves.push_back(emitters_[ref.light_index]);
  }
  emitters_ = std::move(leaves);
}

}  // namespace tessera::accel
