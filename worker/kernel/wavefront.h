// The rays of one block go through each bounce together, in stages over queues:
//
//   GenerateCameraRays → IntersectClosest → ComputeSurfaceInteractions → EvaluateShaders →
//   integrator
//                              ↑                                                               │
//                              └───────────────────── secondary rays ──────────────────────────┘
//
// The camera, the integrators and the film are shared by all devices. A device supplies the stages
// between them, which need its own traversal and memory.
#pragma once

#include <concepts>
#include <cstdint>

#include "worker/kernel/geometry/transform.h"
#include "worker/kernel/hit_queue.h"
#include "worker/kernel/light/environment.h"
#include "worker/kernel/ray_stream.h"
#include "worker/kernel/render_stats.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct Wavefront {
  RayQueue rays;
  RayStream stream;  // the rays of the current query
  HitQueue hits;
};

// device/cpu/cpu_stages.h documents these operations.
template <typename T>
concept DeviceStages =
    requires(T stages, RayStream stream, SoaArray<int32_t> media, HitQueue hits) {
      stages.IntersectClosest(stream, media, hits);
      stages.IntersectDielectrics(stream, media, hits);
      stages.IntersectShadow(stream);
      stages.ComputeSurfaceInteractions(stream, hits);
      stages.EvaluateShaders(hits);
      stages.ReportRayLimitExceeded();
      { stages.GetSpareQueue(0) } -> std::same_as<RayQueue&>;
      { stages.IsAborted() } -> std::same_as<bool>;
      { stages.scene() } -> std::same_as<const KernelScene&>;
      { stages.stats() } -> std::same_as<RenderStats&>;
      { stages.max_rays_per_sample() } -> std::same_as<int64_t>;
    };

// Gives each of `rays` that missed the color of the scene's background, if it has one.
SIMD_INLINE void BindBackgroundShader(const KernelScene& scene, const RayQueue& rays,
                                      HitQueue& hits) {
  const KernelEnvironment& environment = scene.path_lights.environment;
  const bool looks_up_map = environment.has_map() && !scene.is_path_traced;
  if (scene.background_shader == kInvalidIndex && !looks_up_map) return;
  for (int index = 0; index < rays.count; index += kSimdWidth) {
    const VMask missed = rays.GetValidLanes(index) & ~hits.GetHitMask(index);
    if (!missed.Any()) continue;
    if (looks_up_map) {
      VFloat3 color = EvaluateEnvironment(environment, rays.directions.Load(index), missed);
      for (int channel = 0; channel < kColorOutputCount; ++channel)
        hits.shader_outputs[channel].MaskedStore(index, missed, color[channel]);
      continue;
    }
    hits.BindShader<MaterialType::kBackground>(
        scene, index, missed, scene.background_shader, 0, [&]() SIMD_LAMBDA {
          return TransformVector(scene.world_from_render, rays.directions.Load(index));
        });
  }
}

// Fills the intersection fields of `wavefront.hits` for `wavefront.rays`.
template <DeviceStages Stages>
void IntersectRays(Stages& stages, Wavefront& wavefront) {
  auto& [rays, stream, hits] = wavefront;
  stream.LoadQueue(rays);
  stages.IntersectClosest(stream, rays.media, hits);
}

// Fills their other fields.
template <DeviceStages Stages>
void ShadeIntersections(Stages& stages, Wavefront& wavefront) {
  auto& [rays, stream, hits] = wavefront;
  stages.ComputeSurfaceInteractions(stream, hits);
  BindBackgroundShader(stages.scene(), rays, hits);
  stages.EvaluateShaders(hits);
}

template <DeviceStages Stages>
void TraceRays(Stages& stages, Wavefront& wavefront) {
  IntersectRays(stages, wavefront);
  ShadeIntersections(stages, wavefront);
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
