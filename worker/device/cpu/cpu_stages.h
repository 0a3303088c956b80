// The CPU's implementation of the DeviceStages that an integrator calls; see kernel/wavefront.h.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "worker/device/cpu/shader_stage.h"
#include "worker/kernel/cpu/scene_intersector.h"
#include "worker/kernel/cpu/surface_interaction_stage.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {

class CpuStages {
 public:
  // Starts work on `scene`, and clears any failure. The arguments must outlive that work.
  void Bind(const accel::CompiledScene& scene, const RenderContext& context,
            kernel::RenderStats& stats);

  // SceneIntersector describes these queries.
  void IntersectClosest(RayStream& stream, const SoaArray<int32_t>& media, HitQueue& hits) {
    intersector_.IntersectClosest(scene(), stream, media, hits);
  }
  void IntersectDielectrics(RayStream& stream, const SoaArray<int32_t>& media, HitQueue& hits) {
    intersector_.IntersectDielectrics(scene(), stream, media, hits);
  }
  void IntersectShadow(RayStream& stream) { intersector_.IntersectShadow(scene(), stream); }
  void IntersectOcclusion(RayStream& stream, const SoaArray<int32_t>& media) {
    intersector_.IntersectOcclusion(scene(), stream, media);
  }
  int32_t FindTermContainingCamera() { return intersector_.FindTermContainingCamera(scene()); }

  // Completes the `hits` of the latest query, whose rays are in `stream`, except for queued
  // shaders.
  void ComputeSurfaceInteractions(const RayStream& stream, HitQueue& hits) {
    kernel::SIMD_NAMESPACE::ComputeSurfaceInteractions(scene(), stream,
                                                       intersector_.instance_hits(), hits);
  }

  // Runs the queued shaders of `hits`. One that fails aborts the tile. For the Whitted
  // integrator, it then converts every material to the Phong model.
  void EvaluateShaders(HitQueue& hits);

  // Returns storage for rays that an integrator sets aside. `index` is at most 1 above any earlier
  // one.
  RayQueue& GetSpareQueue(int index);

  // Aborts the tile, because one sample has more than max_rays_per_sample() rays.
  void ReportRayLimitExceeded();
  bool IsAborted() const { return failure_ || context_->stop_token.stop_requested(); }
  // Returns the failure since Bind, if any, including an exceeded traversal budget.
  std::optional<RenderFailure> GetFailure();

  const kernel::KernelScene& scene() const { return scene_->kernel_scene; }
  const kernel::KernelCamera& camera() const {
    return context_->draft_camera ? *context_->draft_camera : scene().camera;
  }
  kernel::RenderStats& stats() { return *stats_; }
  int64_t max_rays_per_sample() const { return ScaleLimit(kMaxRaysPerSample); }

 private:
  // Excludes shadow rays. Only a dielectric, which splits a ray in two, can reach this limit.
  static constexpr double kMaxRaysPerSample = 1e5;
  // Per ray query of up to 512 rays, in a scene with instances.
  static constexpr double kMaxLeafTests = 1e7;

  // Applies --limit-factor.
  int64_t ScaleLimit(double default_limit) const {
    return static_cast<int64_t>(context_->limits.ScaleLimit(default_limit));
  }

  const accel::CompiledScene* scene_ = nullptr;
  const RenderContext* context_ = nullptr;
  kernel::RenderStats* stats_ = nullptr;
  std::optional<RenderFailure> failure_;
  SceneIntersector intersector_;
  ShaderStage shader_stage_;
  std::vector<std::unique_ptr<RayQueue>> spare_queues_;
};

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
