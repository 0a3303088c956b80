#include "worker/device/cpu/cpu_stages.h"

#include <fmt/core.h>

#include <iterator>

#include "worker/kernel/bsdf/phong_approximation.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {

void CpuStages::Bind(const accel::CompiledScene& scene, const RenderContext& context,
                     kernel::RenderStats& stats) {
  scene_ = &scene;
  context_ = &context;
  stats_ = &stats;
  failure_.reset();
  intersector_.budget() = kernel::TraversalBudget(ScaleLimit(kMaxLeafTests), &context.stop_token);
}

void CpuStages::EvaluateShaders(HitQueue& hits) {
  if (failure_) return;
  if (const auto invocation = shader_stage_.EvaluateShaders(*scene_, *context_, hits, *stats_))
    failure_ = *invocation;
  if (scene().needs_attributes && !scene().is_path_traced) ApproximateMaterials(scene(), hits);
}

RayQueue& CpuStages::GetSpareQueue(int index) {
  if (index == std::ssize(spare_queues_)) spare_queues_.push_back(std::make_unique<RayQueue>());
  return *spare_queues_[index];
}

void CpuStages::ReportRayLimitExceeded() {
  failure_ = fmt::format(
      "one sample exceeds the limit of {} rays, because glass keeps splitting rays that do not "
      "fade; lower the depth, the colors, ks or kt",
      max_rays_per_sample());
}

std::optional<RenderFailure> CpuStages::GetFailure() {
  if (!intersector_.budget().is_exceeded()) return failure_;
  return fmt::format(
      "a ray query exceeds the limit of {} primitive tests, because too many instances overlap",
      ScaleLimit(kMaxLeafTests));
}

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
