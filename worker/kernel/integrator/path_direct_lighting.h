// Next-event estimation: samples the lights at each vertex of a path, and weighs them against BSDF
// sampling by multiple importance sampling.
#pragma once

#include <cstdint>

#include "worker/kernel/bsdf/bsdf.h"
#include "worker/kernel/integrator/path_environment_samples.h"
#include "worker/kernel/integrator/path_light_rays.h"
#include "worker/kernel/integrator/path_queue.h"
#include "worker/kernel/light/light_sampler.h"
#include "worker/kernel/sampler/sobol.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// The sampler's dimension sets at each vertex.
enum class VertexDimensions : uint8_t { kBsdf, kEmitters, kEnvironment, kCount };

constexpr int GetDimensionSet(int depth, VertexDimensions dimensions) {
  return kFirstPathDimensionSet + depth * static_cast<int>(VertexDimensions::kCount) +
         static_cast<int>(dimensions);
}

// The vertices at `index` of a wavefront. Only `lanes` are valid.
struct PathVertex {
  const Wavefront& wavefront;
  int index;
  int depth;
  VMask lanes;
  const SurfaceMaterial& material;
  const Bsdf& bsdf;
  Receiver receiver;
  SobolSampler sampler;
  VInt path_indices;
  VFloat3 throughput;
};

template <DeviceStages Stages>
class DirectLighting {
 public:
  explicit DirectLighting(Stages& stages) : stages_(stages) {}

  // Until EndBounce returns, light is added to `sums`, which is indexed by path.
  void BeginBounce(SoaArray3& sums, int path_count) {
    sums_ = &sums;
    path_count_ = path_count;
  }

  // Must precede SampleLights for the `hits` of `paths`, which are at `depth`.
  void SampleEnvironment(const KernelEnvironment& environment, const HitQueue& hits,
                         const PathQueue& paths, int depth) {
    if (!environment.is_sampled()) return;
    for (int index = 0; index < hits.packet_count * kSimdWidth; index += kSimdWidth) {
      if (!hits.GetHitMask(index).Any()) continue;
      Array<VFloat, 2> point =
          paths.Load(index).sampler.Get<2>(GetDimensionSet(depth, VertexDimensions::kEnvironment));
      environment_samples_.Request(index, point[0], point[1]);
    }
    environment_samples_.Generate(environment);
  }

  // Takes a sample of each enumerated delta light, of the emitters, and of the environment.
  void SampleLights(const KernelScene& scene, const PathVertex& vertex) {
    const KernelLights& lights = scene.path_lights;
    VMask lanes = vertex.bsdf.HasNonSpecularLobe();
    // On a GML surface, a delta light has a highlight that is in no lobe.
    if (!lights.delta_lights.empty()) lanes |= vertex.material.is_phong;
    lanes &= vertex.lanes;
    if (!lanes.Any()) return;
    for (int technique = kEnvironmentTechnique; technique < lights.enumerated_count; ++technique) {
      const int candidate_count = GetCandidateCount(lights, technique);
      if (candidate_count == 0) continue;
      Enqueue(scene, vertex, lanes,
              ResampleCandidates(scene, vertex, lanes, technique, candidate_count));
    }
  }

  void EndBounce() {
    if (!shadow_rays_.empty()) shadow_rays_.Trace(stages_, *sums_);
    if (!probe_rays_.empty()) TraceProbeRays();
    if (!has_probe_sums_) return;
    has_probe_sums_ = false;
    for (int index = 0; index < path_count_; index += kSimdWidth)
      sums_->Store(index, sums_->Load(index) + probe_sums_.Load(index));
  }

 private:
  // Any other technique is the index of a delta light.
  static constexpr int kEnvironmentTechnique = -2;
  static constexpr int kEmitterTechnique = -1;

  // A sample of the light that a vertex would scatter to its viewer, if it were not occluded.
  struct Candidate {
    VFloat3 direction;
    VFloat distance;
    VFloat3 weight;     // multiplies the throughput, and any radiance that the ray finds
    VFloat importance;  // an estimate of the product, which is finite and not negative
    VInt target;
  };

  static int GetCandidateCount(const KernelLights& lights, int technique) {
    if (technique == kEnvironmentTechnique) return lights.environment.is_sampled() ? 1 : 0;
    if (technique == kEmitterTechnique) return lights.emitters.empty() ? 0 : lights.candidate_count;
    return 1;
  }

  // Draws `candidate_count` samples, and keeps one with a probability proportional to its
  // importance (Talbot et al. 2005, "Importance Resampling for Global Illumination").
  SIMD_INLINE Candidate ResampleCandidates(const KernelScene& scene, const PathVertex& vertex,
                                           VMask lanes, int technique, int candidate_count) const {
    const KernelLights& lights = scene.path_lights;
    Array<VFloat, 4> point = {0, 0, 0, 0};
    if (technique == kEmitterTechnique)
      point = vertex.sampler.Get<4>(GetDimensionSet(vertex.depth, VertexDimensions::kEmitters));
    Candidate kept = {{0, 0, 1}, 0, {0, 0, 0}, 0, kUnoccludedTarget};
    VFloat total_importance = 0;
    for (int index = 0; index < candidate_count; ++index) {
      IncidentLight light;
      if (technique == kEnvironmentTechnique) {
        light = GetDistantLight(lights.environment, environment_samples_.Get(vertex.index));
      } else if (technique == kEmitterTechnique) {
        // Each candidate has its own stratum of the emitters.
        const auto count = static_cast<float>(candidate_count);
        const VFloat choice_sample =
            Min((point[0] + static_cast<float>(index)) / count, kMaxUniformSample);
        light = SampleEmitters(lights, vertex.receiver, choice_sample, point[1], point[2], lanes);
        light.pdf = light.pdf * count;
      } else {
        light = SampleDeltaLight(lights.delta_lights[technique], vertex.receiver.position, lanes);
      }
      Candidate candidate = ScatterLight(scene, vertex, lanes, light);
      if (candidate_count == 1) return candidate;

      total_importance = total_importance + candidate.importance;
      const VMask is_kept = ChooseFirst(Max(candidate.importance / total_importance, 0), point[3]);
      kept = {Select(is_kept, candidate.direction, kept.direction),
              Select(is_kept, candidate.distance, kept.distance),
              Select(is_kept, candidate.weight, kept.weight),
              Select(is_kept, candidate.importance, kept.importance),
              Select(is_kept, candidate.target, kept.target)};
    }
    kept.weight = kept.weight * (total_importance / kept.importance);
    return kept;
  }

  static SIMD_INLINE Candidate ScatterLight(const KernelScene& scene, const PathVertex& vertex,
                                            VMask lanes, const IncidentLight& light) {
    const VMask is_delta = light.target == kDeltaLightTarget;
    const VMask is_phong = lanes & is_delta & vertex.material.is_phong;
    VFloat3 weight = {0, 0, 0};
    if ((lanes & ~is_phong).Any()) {
      auto [value, bsdf_pdf] = vertex.bsdf.Evaluate(light.direction);
      weight = value * Select(is_delta, VFloat(kPi),
                              GetLightWeight(scene.path_lights, light.pdf, bsdf_pdf));
    }
    if (is_phong.Any())
      weight = Select(is_phong, EvaluatePhong(scene, vertex, is_phong, light.direction), weight);
    weight = weight * (VFloat(1) / light.pdf);
    VFloat3 estimate = weight * light.radiance;
    const VFloat importance = SumAbsComponents(estimate);
    return {light.direction, light.distance, Select(light.target < 0, estimate, weight),
            SelectOrZero(importance < kInfinity, importance),
            scene.material_tables.has_transmission
                ? light.target
                : Select(is_delta, VInt(kUnoccludedTarget), light.target)};
  }

  // Returns the response of a GML surface to a delta light, as in the Whitted integrator.
  static SIMD_INLINE VFloat3 EvaluatePhong(const KernelScene& scene, const PathVertex& vertex,
                                           VMask lanes, const VFloat3& direction) {
    const HitQueue& hits = vertex.wavefront.hits;
    const VFloat cosine = Dot(vertex.material.normal, direction);
    lanes &= cosine > hits.min_light_cosines.Load(vertex.index);
    return hits.LoadColor(vertex.index) *
           SelectOrZero(lanes, PhongBsdf{scene, hits, vertex.index}.Evaluate(
                                   lanes, vertex.wavefront.rays.directions, direction, cosine));
  }

  SIMD_INLINE void Enqueue(const KernelScene& scene, const PathVertex& vertex, VMask lanes,
                           const Candidate& candidate) {
    const HitQueue& hits = vertex.wavefront.hits;
    const VFloat height = Dot(vertex.material.geometric_normal, candidate.direction);
    const VMask is_transmitted = height < 0;
    // The distance was measured from the other side of the surface.
    const VFloat t_max = candidate.distance -
                         SelectOrZero(is_transmitted, hits.spawn_offsets.Load(vertex.index) * 16);
    VFloat3 contribution = vertex.throughput * candidate.weight;
    lanes &= (SumAbsComponents(contribution) > 0) & (t_max > 0) & (Abs(height) > 0);
    if (!lanes.Any()) return;
    LightRay ray = {GetSpawnPoint(scene, hits, vertex.index, vertex.path_indices, is_transmitted),
                    candidate.direction, t_max, vertex.sampler.GetHash(vertex.depth + 1),
                    contribution};
    if (const VMask shadow_lanes = lanes & (candidate.target == kUnoccludedTarget);
        shadow_lanes.Any()) {
      shadow_rays_.Append(shadow_lanes, ray);
      if (shadow_rays_.is_full()) shadow_rays_.Trace(stages_, *sums_);
    }
    if (const VMask probe_lanes = lanes & (candidate.target != kUnoccludedTarget);
        probe_lanes.Any()) {
      probe_rays_.Append(probe_lanes, ray, candidate.target);
      if (probe_rays_.is_full()) TraceProbeRays();
    }
  }

  void TraceProbeRays() {
    for (int index = 0; !has_probe_sums_ && index < path_count_; index += kSimdWidth)
      probe_sums_.Store(index, {0, 0, 0});
    has_probe_sums_ = true;
    probe_rays_.Trace(stages_, probe_sums_);
  }

  Stages& stages_;
  SoaArray3* sums_ = nullptr;
  int path_count_ = 0;
  EnvironmentSampleQueue environment_samples_;
  ShadowRayQueue shadow_rays_;
  ProbeRayQueue probe_rays_;
  // Probe rays have sums of their own, or the order of a path's terms would depend on which queue
  // fills first.
  SoaArray3 probe_sums_;
  bool has_probe_sums_ = false;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
