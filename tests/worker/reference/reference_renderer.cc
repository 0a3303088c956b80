#include "tests/worker/reference/reference_renderer.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/worker/reference/reference_csg.h"

namespace tessera::test {
namespace {

constexpr double kRadiansPerDegree = std::numbers::pi / 180;

math::Vector3 operator*(math::Vector3 a, math::Vector3 b) {
  return {a.x * b.x, a.y * b.y, a.z * b.z};
}

class ReferenceRenderer {
 public:
  explicit ReferenceRenderer(const scene::Scene& scene)
      : scene_(scene), interpreter_(scene.shaders.functions) {}

  math::Vector3 TraceRay(math::Vector3 origin, math::Vector3 direction, int64_t depth) {
    const std::vector<Interaction> interactions = FindInteractions(origin, direction);
    if (interactions.empty()) {
      return scene_.background_shader
                 ? GetColor(EvaluateShader(*scene_.background_shader,
                                           {0, direction.x, direction.y, direction.z}))
                 : math::Vector3{};
    }
    const auto& [hit, transmission, ior_ratio] = interactions.front();
    const math::Vector3 point = origin + direction * hit.t;
    const math::Vector3 normal = Normalize(hit.normal) * (Dot(hit.normal, direction) > 0 ? -1 : 1);
    const gml::PhongParameters phong = EvaluateShader(hit.shader_index, hit.shader_arguments);
    const auto [red, green, blue, kd, ks, n] = phong;
    auto [ka, kr] = hit.material_override.value_or(scene::Finish{kd, ks});

    math::Vector3 radiance = scene_.ambient * ka;
    for (const scene::Light& light : scene_.lights) {
      const math::Vector3 to_light = Normalize(
          light.type == scene::LightType::kDirectional ? -light.direction : light.position - point);
      if (Dot(normal, to_light) <= 0) continue;
      const double highlight = std::pow(Dot(normal, Normalize(to_light - direction)), n);
      radiance = radiance + ComputeIncidentLight(light, point, to_light) *
                                (kd * Dot(normal, to_light) + ks * highlight);
    }
    if (depth == 0) return GetColor(phong) * radiance;

    if (transmission) {
      const double theta_i = std::acos(std::min(-Dot(normal, direction), 1.0)) + 1e-9;
      const double theta_t = std::asin(std::sin(theta_i) * ior_ratio);
      const double fresnel =
          std::isnan(theta_t)
              ? 1
              : (std::pow(std::sin(theta_i - theta_t) / std::sin(theta_i + theta_t), 2) +
                 std::pow(std::tan(theta_i - theta_t) / std::tan(theta_i + theta_t), 2)) /
                    2;
      kr += *transmission * fresnel;
      if (!std::isnan(theta_t)) {
        const math::Vector3 refracted =
            (direction + normal * std::cos(theta_i)) * ior_ratio - normal * std::cos(theta_t);
        radiance = radiance + TraceRay(point, Normalize(refracted), depth - 1) *
                                  (*transmission * (1 - fresnel));
      }
    }
    if (kr != 0) {
      radiance = radiance +
                 TraceRay(point, direction - normal * (2 * Dot(normal, direction)), depth - 1) * kr;
    }
    return GetColor(phong) * radiance;
  }

 private:
  // An entry into the opaque volume, or an entry into or exit from a dielectric.
  struct Interaction {
    ReferenceHit hit;
    std::optional<double> transmission;
    double ior_ratio;
  };

  static math::Vector3 GetColor(const gml::PhongParameters& values) {
    return {values[0], values[1], values[2]};
  }

  gml::PhongParameters EvaluateShader(uint32_t shader_index, gml::ShaderArguments arguments) {
    return interpreter_.RunShader(scene_.shaders[shader_index], arguments)
        .value_or(gml::PhongParameters{});
  }

  // Returns the index of the first dielectric that contains distance `t`, or their count.
  static size_t FindFillingVolume(const RayIntervals& intervals, double t) {
    const auto contains = [t](const ReferenceDielectric& volume) {
      return std::ranges::count_if(volume.hits,
                                   [t](const ReferenceHit& hit) { return hit.t < t; }) %
                 2 ==
             1;
    };
    return std::ranges::find_if(intervals.dielectrics, contains) - intervals.dielectrics.begin();
  }

  std::vector<Interaction> FindInteractions(math::Vector3 origin, math::Vector3 direction) const {
    const RayIntervals intervals =
        IntersectSolid(scene_, scene_.csg_nodes.size() - 1, origin, direction);
    std::vector<Interaction> interactions;
    for (size_t i = 0; i < intervals.opaque_hits.size(); i += 2) {
      interactions.push_back({intervals.opaque_hits[i]});
    }
    for (size_t volume = 0; volume < intervals.dielectrics.size(); ++volume) {
      const auto& [hits, transmission, ior] = intervals.dielectrics[volume];
      for (const auto& hit : hits) {
        // Where surfaces coincide, only the first is kept.
        const auto coincides = [&](const Interaction& other) {
          return std::abs(other.hit.t - hit.t) < kReferenceTolerance;
        };
        if (std::ranges::any_of(interactions, coincides)) continue;
        const size_t before = FindFillingVolume(intervals, hit.t - kReferenceTolerance);
        const size_t after = FindFillingVolume(intervals, hit.t + kReferenceTolerance);
        if (before < volume && after < volume) continue;
        const auto get_ior = [&](size_t index) {
          return index < intervals.dielectrics.size() ? intervals.dielectrics[index].ior : 1;
        };
        interactions.push_back({hit, transmission, get_ior(before) / get_ior(after)});
      }
    }
    std::erase_if(interactions, [](const Interaction& interaction) {
      return interaction.hit.t < kReferenceTolerance || interaction.hit.t > 1e18;
    });
    std::ranges::sort(interactions, {},
                      [](const Interaction& interaction) { return interaction.hit.t; });
    return interactions;
  }

  math::Vector3 ComputeIncidentLight(const scene::Light& light, math::Vector3 point,
                                     math::Vector3 to_light) {
    const bool is_directional = light.type == scene::LightType::kDirectional;
    const double distance = Length(light.position - point);
    math::Vector3 color = light.color * (is_directional ? 1 : 100 / (99 + distance * distance));
    for (const auto& [hit, transmission, ior_ratio] : FindInteractions(point, to_light)) {
      if (!is_directional && hit.t > distance) break;
      color = color * GetColor(EvaluateShader(hit.shader_index, hit.shader_arguments)) *
              transmission.value_or(0);
    }
    if (light.type != scene::LightType::kSpot) return color;
    const double cosine = -Dot(to_light, Normalize(light.direction));
    return std::acos(cosine) > light.cutoff_degrees * kRadiansPerDegree
               ? math::Vector3{}
               : color * std::pow(cosine, light.spot_exponent);
  }

  const scene::Scene& scene_;
  gml::Interpreter interpreter_;
};

}  // namespace

math::Vector3 ComputeReferenceColor(const scene::Scene& scene, double x, double y) {
  const auto width = static_cast<double>(scene.options.width);
  const auto height = static_cast<double>(scene.options.height);
  const double pixel_size = 2 * std::tan(scene.camera.fov_degrees * kRadiansPerDegree / 2) / width;
  const math::Vector3 direction =
      math::Normalize({(x - width / 2) * pixel_size, (height / 2 - y) * pixel_size, 1});
  const math::Affine world_from_camera =
      scene.camera.camera_from_world.Inverse().value_or(math::Affine());
  return ReferenceRenderer(scene).TraceRay(world_from_camera * math::Vector3{},
                                           world_from_camera.TransformVector(direction),
                                           scene.options.max_depth);
}

}  // namespace tessera::test
