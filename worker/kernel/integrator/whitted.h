// The Whitted integrator: direct light from every light source, mirror reflection and refraction.
//
// A dielectric splits a path in two. The refracted rays wait in a queue of their own until the
// reflected ones have ended, so a queue never has two rays for one pixel, and a pixel's radiance is
// always summed in the same order.
#pragma once

#include <cstdint>

#include "common/base/array.h"
#include "worker/kernel/bsdf/fresnel.h"
#include "worker/kernel/bsdf/phong.h"
#include "worker/kernel/film/film.h"
#include "worker/kernel/geometry/medium.h"
#include "worker/kernel/geometry/ray_offset.h"
#include "worker/kernel/light/delta_lights.h"
#include "worker/kernel/wavefront.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

template <DeviceStages Stages>
class WhittedIntegrator {
 public:
  explicit WhittedIntegrator(Stages& stages) : stages_(stages) {}

  // Adds to `film` the radiance along the camera rays in `wavefront`, whose hits are already
  // shaded.
  void Integrate(Wavefront& wavefront, Film& film) {
    const KernelScene& scene = stages_.scene();
    RayQueue& rays = wavefront.rays;
    int deferred_count = 0;
    if (scene.has_dielectrics()) ray_counts_ = {};
    while (!stages_.IsAborted()) {
      ComputeDirectLighting(scene, wavefront);
      RayQueue* const refracted_rays =
          scene.has_dielectrics() ? &stages_.GetSpareQueue(deferred_count) : nullptr;
      ShadeAndSpawnRays(scene, wavefront.hits, film, rays, refracted_rays);
      if (refracted_rays != nullptr && refracted_rays->count > 0) ++deferred_count;
      if (rays.count == 0) {
        if (deferred_count == 0) return;
        rays.CopyFrom(stages_.GetSpareQueue(--deferred_count), scene.has_mesh_volumes());
      }
      stages_.stats().secondary_rays += rays.count;
      if (scene.has_dielectrics()) EnforceRayLimit(rays);
      TraceRays(stages_, wavefront);
    }
  }

 private:
  // The state of one packet of shadow rays.
  struct ShadowPacket {
    VFloat cos_theta;
    VFloat attenuation;
    VFloat light_distance;
    int first_ray_index;  // of the hits that it lights
  };

  // Sets `direct_lighting_` to ka·ambient + Σ (kd·(n·l) + ks·(n·h)^exponent)·I for each hit.
  void ComputeDirectLighting(const KernelScene& scene, Wavefront& wavefront) {
    auto& [rays, stream, hits] = wavefront;
    for (int index = 0; index < rays.count; index += kSimdWidth) {
      spawn_points_.Store(
          index, scene.has_meshes()
                     ? hits.GetSpawnPoint(index, kIncidentSide)
                     : ComputeSpawnPoint(rays.origins.Load(index), rays.directions.Load(index),
                                         hits.distances.Load(index)));
      direct_lighting_.Store(index, VFloat3::Broadcast(scene.ambient) *
                                        PhongBsdf{scene, hits, index}.GetAmbientCoefficient());
    }
    for (const CompiledLight& light : scene.lights) {
      if (stages_.IsAborted()) return;
      GenerateShadowRays(scene, light, rays.count, hits, stream);
      if (stream.packet_count == 0) continue;
      stages_.IntersectShadow(stream);
      if (scene.has_dielectrics()) ComputeShadowTransmittance(scene, hits, stream);
      AccumulateLight(scene, light, wavefront);
    }
  }

  // `light` is a copy, so that the stores in the loop cannot alias it.
  SIMD_INLINE void GenerateShadowRays(const KernelScene& scene, CompiledLight light, int ray_count,
                                      const HitQueue& hits, RayStream& stream) {
    stream.packet_count = 0;
    int shadow_ray_count = 0;
    for (int index = 0; index < ray_count; index += kSimdWidth) {
      const VMask responds = PhongBsdf{scene, hits, index}.RespondsToLights();
      if (!responds.Any()) continue;
      VFloat3 position = spawn_points_.Load(index);
      auto [to_light, distance, attenuation] = SampleLight(light, position, responds);
      const VFloat cos_theta = Dot(hits.normals.Load(index), to_light);
      const VMask is_lit =
          responds & (cos_theta > hits.min_light_cosines.Load(index)) & (attenuation != 0);
      if (!is_lit.Any()) continue;

      shadow_ray_count += is_lit.CountTrue();
      shadow_packets_[stream.packet_count] = {cos_theta, attenuation, distance, index};
      // The epsilon keeps a surface from occluding a light that lies on it.
      RayPacket ray = RayPacket::Create(position, to_light);
      stream.AddPacket(ray, is_lit, ray.SubtractEpsilon(Min(distance, kMaxRayDistance)),
                       hits.primitives.Load(index));
    }
    stages_.stats().shadow_rays += shadow_ray_count;
  }

  // Sets `transmittances_` to the product of color·kt over the dielectric surfaces that each shadow
  // ray crosses, without refraction. Moves the origins in `stream`.
  void ComputeShadowTransmittance(const KernelScene& scene, const HitQueue& hits,
                                  RayStream& stream) {
    const PerPacket<VFloat> unoccluded_t_max = stream.t_max;
    for (int packet = 0; packet < stream.packet_count; ++packet) {
      transmittances_[packet] = {1, 1, 1};
      shadow_media_.Store(
          packet * kSimdWidth,
          GetReflectedMedium(hits.media.Load(shadow_packets_[packet].first_ray_index)));
    }
    for (bool any_hit = true; any_hit && !stages_.IsAborted();) {
      stages_.IntersectDielectrics(stream, shadow_media_, dielectric_hits_);
      stages_.ComputeSurfaceInteractions(stream, dielectric_hits_);
      stages_.EvaluateShaders(dielectric_hits_);
      any_hit = false;
      for (int packet = 0; packet < stream.packet_count; ++packet) {
        const int index = packet * kSimdWidth;
        const VMask is_hit = dielectric_hits_.GetHitMask(index);
        stream.t_max[packet] = kInactiveRay;
        if (!is_hit.Any()) continue;
        any_hit = true;
        const VInt medium = dielectric_hits_.media.Load(index);
        shadow_media_.Store(index, medium);
        VFloat3& transmittance = transmittances_[packet];
        transmittance = Select(is_hit,
                               transmittance * dielectric_hits_.LoadColor(index) *
                                   GetDielectricInterface(scene, medium).transmission,
                               transmittance);

        RayPacket& ray = stream.packets[packet];
        // The minimum step keeps a ray from alternating between surfaces that are all at its
        // origin.
        const VFloat step = Select(
            is_hit, Max(dielectric_hits_.distances.Load(index), ray.ComputeEpsilon(0) * 0.25F), 0);
        ray.origin = ray.GetPoint(step);
        if (scene.has_meshes()) {
          ray.origin = Select(dielectric_hits_.mesh_instances.Load(index) == kInvalidIndex,
                              ray.origin, dielectric_hits_.GetSpawnPoint(index, kTransmittedSide));
        }
        ray.origin_magnitude = MaxAbsComponent(ray.origin);
        VFloat& light_distance = shadow_packets_[packet].light_distance;
        light_distance = Min(light_distance, kMaxRayDistance) - step;
        stream.t_max[packet] = Select(is_hit & (MaxAbsComponent(transmittance) > 0),
                                      ray.SubtractEpsilon(light_distance), kInactiveRay);
      }
    }
    for (int packet = 0; packet < stream.packet_count; ++packet)
      stream.t_max[packet] = unoccluded_t_max[packet];
  }

  // Adds `light` to `direct_lighting_` for the shadow rays that are still active.
  SIMD_INLINE void AccumulateLight(const KernelScene& scene, const CompiledLight& light,
                                   const Wavefront& wavefront) {
    const auto& [rays, stream, hits] = wavefront;
    VFloat3 color = VFloat3::Broadcast(light.color);
    for (int packet = 0; packet < stream.packet_count; ++packet) {
      const VMask is_lit = stream.t_max[packet] != kInactiveRay;
      if (!is_lit.Any()) continue;
      const auto& [cos_theta, attenuation, light_distance, index] = shadow_packets_[packet];
      const VFloat bsdf = PhongBsdf{scene, hits, index}.Evaluate(
          is_lit, rays.directions, stream.packets[packet].direction, cos_theta);
      VFloat3 radiance = color * (bsdf * attenuation);
      if (scene.has_dielectrics()) radiance = radiance * transmittances_[packet];
      VFloat3 sum = direct_lighting_.Load(index);
      direct_lighting_.Store(index, Select(is_lit, sum + radiance, sum));
    }
  }

  // Adds the direct lighting and the background to `film`, and replaces `rays` by their
  // reflections. Fills `refracted_rays`, which is null if the scene has no dielectrics.
  void ShadeAndSpawnRays(const KernelScene& scene, const HitQueue& hits, Film& film, RayQueue& rays,
                         RayQueue* refracted_rays) {
    const int depth = rays.depth++;
    const int ray_count = rays.count;
    rays.count = 0;
    if (refracted_rays != nullptr) {
      refracted_rays->count = 0;
      refracted_rays->depth = rays.depth;
    }
    const bool has_volume_stacks = scene.has_mesh_volumes();
    const bool has_background =
        scene.background_shader != kInvalidIndex || scene.path_lights.environment.has_map();
    for (int index = 0; index < ray_count; index += kSimdWidth) {
      const VMask is_hit = hits.GetHitMask(index);
      const VMask has_radiance = has_background ? VMask::FirstN(ray_count - index) : is_hit;
      if (!has_radiance.Any()) continue;
      VFloat3 tint = rays.throughputs.Load(index) * hits.LoadColor(index);
      VFloat3 radiance = Select(is_hit, tint * direct_lighting_.Load(index), tint);
      if (scene.has_emitted_radiance)
        radiance = radiance + rays.throughputs.Load(index) * hits.emitted_radiance.Load(index);
      const int32_t* const pixel_indices = &rays.pixel_indices.values[index];
      film.AddSample<3>(Channel::kRed, pixel_indices, ray_count - index, has_radiance,
                        {radiance.x, radiance.y, radiance.z});
      if (depth == 0)
        film.AddSample<1>(Channel::kAlpha, pixel_indices, ray_count - index, has_radiance, {1.0F});
      if (depth == scene.max_depth) continue;

      VFloat3 direction = rays.directions.Load(index);
      VFloat3 normal = hits.normals.Load(index);
      VFloat reflectance = PhongBsdf{scene, hits, index}.GetMirrorCoefficient();
      RayQueue::SpawnPoint spawn_point = {spawn_points_.Load(index), VInt::Load(pixel_indices),
                                          hits.primitives.Load(index), kInvalidIndex};
      VolumeStack volume_stack = VolumeStack::MakeEmpty();
      if (has_volume_stacks) volume_stack = rays.LoadVolumeStack(index, is_hit, depth);
      if (refracted_rays != nullptr) {
        spawn_point.medium = hits.media.Load(index);
        reflectance = reflectance + SpawnRefractedRays(scene, hits, index, spawn_point, direction,
                                                       tint, volume_stack, *refracted_rays);
        spawn_point.medium = GetReflectedMedium(spawn_point.medium);
      }
      VFloat3 throughput = tint * reflectance;
      if (const VMask reflects = is_hit & IsAboveCutoff(scene, throughput); reflects.Any()) {
        if (has_volume_stacks) rays.volume_stacks.CompressStore(rays.count, reflects, volume_stack);
        rays.Append(reflects, spawn_point, Reflect(direction, normal), throughput);
      }
    }
  }

  static SIMD_INLINE VMask IsAboveCutoff(const KernelScene& scene, const VFloat3& throughput) {
    return MaxAbsComponent(throughput) >= scene.min_throughput;
  }

  // Appends the rays that cross the dielectrics at `index`. Returns the fraction that they reflect.
  static SIMD_INLINE VFloat SpawnRefractedRays(const KernelScene& scene, const HitQueue& hits,
                                               int index, RayQueue::SpawnPoint far_side,
                                               const VFloat3& direction, const VFloat3& tint,
                                               VolumeStack volume_stack, RayQueue& refracted_rays) {
    auto [transmission, ior_ratio] =
        GetDielectricInterface(scene, far_side.medium, hits.GetOutsideIor(scene, index));
    const bool has_volume_stacks = scene.has_mesh_volumes();
    if (has_volume_stacks) {
      const VolumeCrossing crossing = hits.LoadVolumeCrossing(index);
      ior_ratio = Select(crossing.IsBoundary(), volume_stack.Cross(scene.material_tables, crossing),
                         ior_ratio);
    }
    Refraction refraction = Refract(direction, hits.normals.Load(index), ior_ratio);
    VFloat3 throughput = tint * (transmission * (VFloat(1) - refraction.reflectance));
    if (scene.has_meshes()) far_side.origin = hits.GetSpawnPoint(index, kTransmittedSide);
    const VMask refracts =
        hits.GetHitMask(index) & IsAboveCutoff(scene, throughput) & (refraction.reflectance < 1);
    if (has_volume_stacks)
      refracted_rays.volume_stacks.CompressStore(refracted_rays.count, refracts, volume_stack);
    refracted_rays.Append(refracts, far_side, refraction.direction, throughput);
    return transmission * refraction.reflectance;
  }

  // Rays are counted for each pixel, so that whether an image fails does not depend on its tiles.
  void EnforceRayLimit(const RayQueue& rays) {
    const int64_t max_rays = stages_.max_rays_per_sample();
    for (int ray = 0; ray < rays.count; ++ray) {
      if (++ray_counts_[rays.pixel_indices.values[ray]] > max_rays)
        return stages_.ReportRayLimitExceeded();
    }
  }

  Stages& stages_;
  SoaArray3 spawn_points_;
  SoaArray3 direct_lighting_;
  PerPacket<ShadowPacket> shadow_packets_;
  // These are used only if the scene has dielectrics.
  PerPacket<VFloat3> transmittances_;
  SoaArray<int32_t> shadow_media_;
  HitQueue dielectric_hits_;
  Array<int32_t, kPixelsPerBlock> ray_counts_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
