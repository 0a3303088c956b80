// The rays from path vertices toward sampled lights. They wait in queues, which are traced when
// they are full and at the end of each bounce.
#pragma once

#include <bit>
#include <cstdint>

#include "worker/kernel/bsdf/hit_material.h"
#include "worker/kernel/light/light_sampler.h"
#include "worker/kernel/wavefront.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Adds `radiance` to the elements of `sums` at `path_indices`, in lane order. It drops a value that
// is NaN or so large that a sum could overflow.
SIMD_INLINE void AddRadiance(VMask lanes, const VInt& path_indices, const VFloat3& radiance,
                             SoaArray3& sums) {
  const VFloat magnitude = SumAbsComponents(radiance);
  lanes &= (magnitude > 0) & (magnitude < 1e30F);
  for (uint32_t lane_bits = lanes.ToBits(); lane_bits != 0; lane_bits &= lane_bits - 1) {
    const int lane = std::countr_zero(lane_bits);
    const int32_t path_index = ExtractLane(path_indices, lane);
    sums.components[0].values[path_index] += ExtractLane(radiance.x, lane);
    sums.components[1].values[path_index] += ExtractLane(radiance.y, lane);
    sums.components[2].values[path_index] += ExtractLane(radiance.z, lane);
  }
}

// Returns the start of the rays that leave the hits at `index`, through the surface in
// `is_transmitted`.
SIMD_INLINE RayQueue::SpawnPoint GetSpawnPoint(const KernelScene& scene, const HitQueue& hits,
                                               int index, VInt path_indices, VMask is_transmitted) {
  const VFloat offset = hits.spawn_offsets.Load(index);
  const VInt medium = scene.has_dielectrics() ? hits.media.Load(index) : kInvalidIndex;
  return {hits.positions.Load(index) +
              hits.geometric_normals.Load(index) * Select(is_transmitted, -offset, offset),
          path_indices, hits.primitives.Load(index),
          Select(is_transmitted, medium, GetReflectedMedium(medium))};
}

// Returns the emitter that each of the hits at `index` belongs to, or kInvalidIndex.
SIMD_INLINE VInt GetHitEmitters(const KernelLights& lights, const HitQueue& hits, int index,
                                VMask lanes) {
  const VInt light_indices = hits.lights.Load(index);
  lanes &= light_indices != kInvalidIndex;
  if (!lanes.Any()) return kInvalidIndex;
  return Select(lanes, Gather(lights.emitter_indices.data(), SelectOrZero(lanes, light_indices)),
                kInvalidIndex);
}

struct LightRay {
  RayQueue::SpawnPoint spawn_point;
  VFloat3 direction;
  VFloat t_max;
  VInt alpha_seed;
  VFloat3 contribution;  // to the radiance of its path
};

class LightRayQueue {
 public:
  LightRayQueue() {
    rays_.count = 0;
    stream_.is_incoherent = true;
  }

  // Whether another vector of rays might not fit.
  bool is_full() const { return rays_.count > kPixelsPerBlock - kSimdWidth; }
  bool empty() const { return rays_.count == 0; }

 protected:
  SIMD_INLINE void AppendRay(VMask lanes, const LightRay& ray) {
    t_max_.CompressStore(rays_.count, lanes, ray.t_max);
    alpha_seeds_.CompressStore(rays_.count, lanes, ray.alpha_seed);
    rays_.Append(lanes, ray.spawn_point, ray.direction, ray.contribution);
  }

  SIMD_INLINE void LoadStream() {
    stream_.LoadQueue(rays_);
    for (int packet = 0; packet < stream_.packet_count; ++packet) {
      const int index = packet * kSimdWidth;
      stream_.t_max[packet] = Select(rays_.GetValidLanes(index), t_max_.Load(index), kInactiveRay);
      stream_.alpha_seeds[packet] = alpha_seeds_.Load(index);
    }
  }

  RayQueue rays_;  // whose throughputs are the contributions
  SoaArray<float> t_max_;
  SoaArray<int32_t> alpha_seeds_;
  RayStream stream_;
};

// Rays that contribute unless any surface is in their way.
class ShadowRayQueue : public LightRayQueue {
 public:
  SIMD_INLINE void Append(VMask lanes, const LightRay& ray) { AppendRay(lanes, ray); }

  // Empties the queue into `sums`, which is indexed by path.
  template <DeviceStages Stages>
  void Trace(Stages& stages, SoaArray3& sums) {
    stages.stats().shadow_rays += rays_.count;
    LoadStream();
    stages.IntersectOcclusion(stream_, rays_.media);
    for (int index = 0; index < rays_.count; index += kSimdWidth) {
      AddRadiance(stream_.t_max[index / kSimdWidth] != kInactiveRay,
                  rays_.pixel_indices.Load(index), rays_.throughputs.Load(index), sums);
    }
    rays_.count = 0;
  }
};

// Rays whose contribution depends on what they hit; light/light_sampler.h describes their targets.
class ProbeRayQueue : public LightRayQueue {
 public:
  SIMD_INLINE void Append(VMask lanes, const LightRay& ray, VInt target) {
    targets_.CompressStore(rays_.count, lanes, target);
    AppendRay(lanes, ray);
  }

  // Empties the queue into `sums`, which is indexed by path.
  template <DeviceStages Stages>
  void Trace(Stages& stages, SoaArray3& sums) {
    const KernelScene& scene = stages.scene();
    stages.stats().shadow_rays += rays_.count;
    bool is_pending = true;
    for (int step = 0; is_pending && step <= kMaxCrossings && !stages.IsAborted(); ++step) {
      LoadStream();
      stages.IntersectClosest(stream_, rays_.media, hits_);
      stages.ComputeSurfaceInteractions(stream_, hits_);
      for (int index = 0; index < rays_.count; index += kSimdWidth) BindBackground(scene, index);
      stages.EvaluateShaders(hits_);
      is_pending = false;
      for (int index = 0; index < rays_.count; index += kSimdWidth)
        is_pending |= ResolveHits(scene, index);
    }
    // The order of a path's terms must not depend on how many steps each of them took.
    for (int index = 0; index < rays_.count; index += kSimdWidth) {
      AddRadiance(rays_.GetValidLanes(index) & ~GetPendingLanes(index),
                  rays_.pixel_indices.Load(index), rays_.throughputs.Load(index), sums);
    }
    rays_.count = 0;
  }

 private:
  // A delta light behind more transmissive surfaces than this is occluded.
  static constexpr int kMaxCrossings = 256;

  SIMD_INLINE VMask GetPendingLanes(int index) const {
    return rays_.GetValidLanes(index) & (t_max_.Load(index) != kInactiveRay);
  }

  SIMD_INLINE void BindBackground(const KernelScene& scene, int index) {
    const VMask lanes = GetPendingLanes(index) & ~hits_.GetHitMask(index) &
                        (targets_.Load(index) == kBackgroundTarget);
    if (!lanes.Any()) return;
    hits_.BindShader<MaterialType::kBackground>(
        scene, index, lanes, scene.background_shader, 0, [&]() SIMD_LAMBDA {
          return TransformVector(scene.world_from_render, rays_.directions.Load(index));
        });
  }

  // Scales the contributions of the pending rays at `index`. Returns whether any of them continues.
  bool ResolveHits(const KernelScene& scene, int index) {
    const VMask is_pending = GetPendingLanes(index);
    const VMask is_hit = is_pending & hits_.GetHitMask(index);
    const VInt targets = targets_.Load(index);
    const VFloat unoccluded = SelectOrZero(targets == kDeltaLightTarget, VFloat(1));
    VFloat3 factor = Select(targets == kBackgroundTarget, hits_.LoadColor(index),
                            {unoccluded, unoccluded, unoccluded});
    VMask continues = VMask::None();
    if (is_hit.Any()) {
      const HitMaterial material(scene, hits_, index, is_hit);
      const VMask is_target = GetHitEmitters(scene.path_lights, hits_, index, is_hit) == targets;
      continues = is_hit & (targets == kDeltaLightTarget) & (material.surface.transmission > 0);
      VFloat3 tint =
          material.surface.color * SelectOrZero(continues, material.surface.transmission);
      factor = Select(is_hit, Select(is_target, material.emission, tint), factor);
    }
    rays_.throughputs.MaskedStore(index, is_pending, rays_.throughputs.Load(index) * factor);
    t_max_.Store(index, Select(continues, t_max_.Load(index), kInactiveRay));
    if (!continues.Any()) return false;
    AdvanceRays(scene, index, continues);
    return true;
  }

  SIMD_INLINE void AdvanceRays(const KernelScene& scene, int index, VMask lanes) {
    auto [origin, unused, primitive, medium] = GetSpawnPoint(scene, hits_, index, 0, lanes);
    VFloat3 direction = rays_.directions.Load(index);
    // The extra step keeps a ray from alternating between surfaces that are all at its origin.
    origin = origin + direction * (MaxAbsComponent(origin) * 0x1p-21F);
    const VFloat step = Dot(origin - rays_.origins.Load(index), direction);
    t_max_.MaskedStore(index, lanes, Max(t_max_.Load(index) - step, 0));
    rays_.origins.MaskedStore(index, lanes, origin);
    rays_.origin_primitives.MaskedStore(index, lanes, primitive);
    rays_.media.MaskedStore(index, lanes, medium);
  }

  SoaArray<int32_t> targets_;
  HitQueue hits_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
