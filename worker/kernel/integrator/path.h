// The path integrator: unidirectional path tracing with next-event estimation, multiple importance
// sampling and Russian roulette. A lane is one path, and all paths of a batch take each bounce
// together. A path's result depends only on its camera ray and its sampler.
#pragma once

#include "worker/kernel/integrator/hit_partition.h"
#include "worker/kernel/integrator/path_batch.h"
#include "worker/kernel/integrator/path_direct_lighting.h"
#include "worker/kernel/integrator/path_queue.h"
#include "worker/kernel/wavefront.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

template <DeviceStages Stages>
class PathIntegrator {
 public:
  explicit PathIntegrator(Stages& stages) : stages_(stages), direct_lighting_(stages) {}

  // Fills `wavefront.hits` for its camera rays, whose pixel indices must be 0, 1, 2 and so on.
  void TraceCameraRays(Wavefront& wavefront, const PathBatch& batch) {
    BeginPaths(wavefront, batch);
    TraceSegments(wavefront);
  }

  // Follows the paths from the hits of TraceCameraRays, and sets the results in `batch`.
  void Integrate(Wavefront& wavefront, PathBatch& batch) {
    while (!stages_.IsAborted()) {
      ShadeHits(wavefront, batch);
      if (wavefront.rays.count == 0) return;
      TraceSegments(wavefront);
    }
  }

  // The steps of those two functions follow, for a device that schedules them itself.

  void BeginPaths(const Wavefront& wavefront, const PathBatch& batch) {
    path_count_ = wavefront.rays.count;
    PathState state = {{}, kInfinity, {0, 0, 0}};
    for (int index = 0; index < wavefront.rays.count; index += kSimdWidth) {
      state.sampler = batch.LoadSampler(index);
      paths_.CompressStore(index, VMask::FirstN(kSimdWidth), state);
    }
  }

  void TraceSegments(Wavefront& wavefront) {
    const int depth = wavefront.rays.depth;
    for (int index = 0; index < wavefront.rays.count; index += kSimdWidth) {
      wavefront.stream.alpha_seeds[index / kSimdWidth] = paths_.Load(index).sampler.GetHash(depth);
    }
    wavefront.stream.is_incoherent = depth > 0;
    IntersectRays(stages_, wavefront);
    if (kSimdWidth > 1 && depth > 0) MoveHitsToFront(wavefront);
    ShadeIntersections(stages_, wavefront);
    wavefront.stream.is_incoherent = false;
  }

  // Adds the light at the hits of one bounce to `batch`, and replaces the rays by the next ones.
  void ShadeHits(Wavefront& wavefront, PathBatch& batch) {
    const KernelScene& scene = stages_.scene();
    RayQueue& rays = wavefront.rays;
    if (rays.depth == 0) InitializeResults(scene, wavefront, batch);
    const int ray_count = rays.count;
    rays.count = 0;
    direct_lighting_.BeginBounce(GetSums(batch, rays.depth + 1), path_count_);
    if (rays.depth <= scene.max_depth) {
      direct_lighting_.SampleEnvironment(scene.path_lights.environment, wavefront.hits, paths_,
                                         rays.depth);
    }
    for (int index = 0; index < ray_count; index += kSimdWidth)
      ShadeVertices(scene, wavefront, batch, index, VMask::FirstN(ray_count - index));
    direct_lighting_.EndBounce();
    ++rays.depth;
    stages_.stats().secondary_rays += rays.count;
  }

 private:
  // A path whose throughput after the vertex at `depth` is below the result in every channel plays
  // Russian roulette. Early bounces are spared, since on a dark surface they are the whole pixel.
  static float GetRouletteThroughput(int depth) {
    return depth < 2 ? 0.05F * static_cast<float>(depth + 1) : 0.25F;
  }

  static bool HasBackground(const KernelScene& scene) {
    return scene.background_shader != kInvalidIndex || scene.path_lights.environment.has_map();
  }
  static SoaArray3& GetSums(PathBatch& batch, int scattering_count) {
    if (scattering_count == 0) return batch.emission;
    return scattering_count == 1 ? batch.direct : batch.indirect;
  }

  void MoveHitsToFront(Wavefront& wavefront) {
    const KernelScene& scene = stages_.scene();
    auto& [rays, stream, hits] = wavefront;
    if (!hit_partition_.FindExchanges(hits, rays.count)) return;
    rays.Permute(hit_partition_, scene.has_mesh_volumes());
    paths_.Permute(hit_partition_);
    hits.PermuteIntersections(scene, hit_partition_);
    stream.LoadQueue(rays);
  }

  static void InitializeResults(const KernelScene& scene, const Wavefront& wavefront,
                                PathBatch& batch) {
    const float miss_alpha = HasBackground(scene) && !batch.is_background_transparent ? 1 : 0;
    const VFloat3 zero = {0, 0, 0};
    for (int index = 0; index < wavefront.rays.count; index += kSimdWidth) {
      batch.emission.Store(index, zero);
      batch.direct.Store(index, zero);
      batch.indirect.Store(index, zero);
      batch.alpha.Store(index, Select(wavefront.hits.GetHitMask(index), VFloat(1), miss_alpha));
      if (!batch.needs_aovs) continue;
      batch.albedo.Store(index, zero);
      batch.normal.Store(index, zero);
    }
  }

  // Takes the `lanes` of the rays at `index` through one vertex, and appends those that continue to
  // the same queues, at or before `index`.
  void ShadeVertices(const KernelScene& scene, Wavefront& wavefront, PathBatch& batch, int index,
                     VMask lanes) {
    RayQueue& rays = wavefront.rays;
    const HitQueue& hits = wavefront.hits;
    const MaterialTables& tables = scene.material_tables;
    const bool has_volumes = scene.has_mesh_volumes();
    PathState state = paths_.Load(index);
    const VInt path_indices = rays.pixel_indices.Load(index);
    VFloat3 throughput = rays.throughputs.Load(index);
    SoaArray3& emission_sums = GetSums(batch, rays.depth);

    const VMask is_miss = lanes & ~hits.GetHitMask(index);
    if (is_miss.Any() &&
        (rays.depth > 0 || (HasBackground(scene) && !batch.is_background_transparent))) {
      AddRadiance(is_miss, path_indices,
                  throughput * GetEscapedRadiance(scene, wavefront, index, state, is_miss),
                  emission_sums);
    }
    lanes &= ~is_miss;
    if (!lanes.Any()) return;

    VolumeStack volume_stack = VolumeStack::MakeEmpty();
    if (has_volumes) {
      volume_stack = rays.LoadVolumeStack(index, lanes, rays.depth);
      throughput =
          throughput * volume_stack.ComputeTransmittance(tables, hits.distances.Load(index));
    }
    HitMaterial material(scene, hits, index, lanes);
    AddRadiance(lanes, path_indices,
                throughput * GetEmittedRadiance(scene, wavefront, index, state, material, lanes),
                emission_sums);
    if (rays.depth == 0 && batch.needs_aovs) StoreAovs(material.surface, index, lanes, batch);
    if (rays.depth > scene.max_depth) return;

    VolumeStack transmitted_stack = volume_stack;
    if (has_volumes) {
      const VolumeCrossing crossing = hits.LoadVolumeCrossing(index);
      if (const VMask is_boundary = crossing.IsBoundary(); is_boundary.Any()) {
        material.surface.ior_ratio = Select(is_boundary, transmitted_stack.Cross(tables, crossing),
                                            material.surface.ior_ratio);
      }
    }
    const Bsdf bsdf(tables, material.surface, -rays.directions.Load(index), lanes);
    Receiver receiver = {
        GetSpawnPoint(scene, hits, index, path_indices, VMask::None()).origin,
        Select(bsdf.HasRoughTransmission(), {0, 0, 0}, material.surface.geometric_normal)};
    direct_lighting_.SampleLights(scene, {wavefront, index, rays.depth, lanes, material.surface,
                                          bsdf, receiver, state.sampler, path_indices, throughput});

    auto [u, v, lobe_sample, roulette_sample] =
        state.sampler.Get<4>(GetDimensionSet(rays.depth, VertexDimensions::kBsdf)).elements;
    BsdfSample sample = bsdf.Sample(u, v, lobe_sample);
    throughput = throughput * sample.weight;
    const VFloat survival =
        Min(VFloat(1), MaxAbsComponent(throughput) / GetRouletteThroughput(rays.depth));
    lanes &= roulette_sample < survival;
    if (!lanes.Any()) return;

    state.bsdf_pdf = sample.pdf;
    state.receiver_normal = receiver.normal;
    paths_.CompressStore(rays.count, lanes, state);
    if (has_volumes) {
      rays.volume_stacks.CompressStore(
          rays.count, lanes, Select(sample.is_transmitted, transmitted_stack, volume_stack));
    }
    rays.Append(lanes, GetSpawnPoint(scene, hits, index, path_indices, sample.is_transmitted),
                Renormalize(sample.incoming), throughput * (VFloat(1) / survival));
  }

  // Returns what the rays at `index` see if they hit nothing, less the part that light sampling
  // accounts for.
  static VFloat3 GetEscapedRadiance(const KernelScene& scene, const Wavefront& wavefront, int index,
                                    const PathState& state, VMask lanes) {
    if (!HasBackground(scene)) return VFloat3::Broadcast(scene.ambient);
    const KernelEnvironment& environment = scene.path_lights.environment;
    const auto point =
        EnvironmentPoint::FromDirection(environment, wavefront.rays.directions.Load(index));
    VFloat3 radiance = environment.has_map() ? LookUpEnvironment(environment, point, lanes)
                                             : wavefront.hits.LoadColor(index);
    if (!environment.is_sampled() || wavefront.rays.depth == 0) return radiance;
    return radiance *
           (VFloat(1) - GetLightWeight(scene.path_lights, ComputeEnvironmentPdf(environment, point),
                                       state.bsdf_pdf));
  }

  // Does the same for the surfaces that they hit.
  static SIMD_INLINE VFloat3 GetEmittedRadiance(const KernelScene& scene,
                                                const Wavefront& wavefront, int index,
                                                const PathState& state, const HitMaterial& material,
                                                VMask lanes) {
    const KernelLights& lights = scene.path_lights;
    const VInt emitter_indices =
        GetHitEmitters(lights, wavefront.hits, index, lanes & (state.bsdf_pdf < kInfinity));
    const VMask is_sampled = emitter_indices != kInvalidIndex;
    VFloat weight = 1;
    if (is_sampled.Any()) {
      const VFloat light_pdf =
          ComputeEmitterPdf(lights, {wavefront.rays.origins.Load(index), state.receiver_normal},
                            SelectOrZero(is_sampled, emitter_indices),
                            wavefront.rays.directions.Load(index), is_sampled);
      const auto candidate_count = static_cast<float>(lights.candidate_count);
      weight = weight - SelectOrZero(is_sampled, GetLightWeight(lights, light_pdf * candidate_count,
                                                                state.bsdf_pdf));
    }
    return material.emission * weight + material.unsampled_emission;
  }

  static SIMD_INLINE void StoreAovs(const SurfaceMaterial& surface, int index, VMask lanes,
                                    PathBatch& batch) {
    const auto& [red, green, blue] = surface.color;
    batch.albedo.MaskedStore(index, lanes, {Min(red, 1), Min(green, 1), Min(blue, 1)});
    batch.normal.MaskedStore(index, lanes, surface.normal);
  }

  Stages& stages_;
  int path_count_ = 0;
  PathQueue paths_;
  HitPartition hit_partition_;
  DirectLighting<Stages> direct_lighting_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
