// The part of SceneIntersector that searches the BVHs of solids, through their instances.

#include <algorithm>

#include "worker/kernel/cpu/bvh/candidate_group.h"
#include "worker/kernel/cpu/bvh/traversal_packet.h"
#include "worker/kernel/cpu/scene_intersector.h"
#include "worker/kernel/geometry/medium.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

// A hit before its leaf's box would depend on whether the box had been culled.
SIMD_INLINE Hit ClampToBox(Hit hit, const LeafCandidate& candidate) {
  hit.distance = Max(hit.distance, candidate.t_near);
  return hit;
}

// A ray knows which side of its own volume it is on, whatever rounding says. It knows nothing about
// other volumes at its origin, so it ignores them, unless it is stepping into one.
SIMD_INLINE BoundaryHitFilter MakeBoundaryFilter(const DielectricVolume& volume,
                                                 const RayPacket& ray, VInt medium) {
  const VMask is_other_volume = GetVolumeIndex(medium) != volume.first_index;
  const VMask is_outside = IsOutsideVolume(medium);
  return {is_other_volume | is_outside, is_other_volume | ~is_outside,
          ray.ComputeEpsilon(0) * Select(is_other_volume, VFloat(16), 1),
          is_other_volume & is_outside};
}

}  // namespace

SceneIntersector::LevelState& SceneIntersector::GetLevelState(size_t depth) {
  if (depth == level_states_.size()) {
    level_states_.reserve(kMaxLevelCount);  // The callers hold references to the earlier levels.
    level_states_.emplace_back();
  }
  return level_states_[depth];
}

template <typename ReportHit>
SIMD_INLINE void SceneIntersector::IntersectOpaqueLeaves(const KernelSolids& solids,
                                                         const RayStream& stream,
                                                         const LeafCandidates& candidates,
                                                         BitSet32 valid,
                                                         const ReportHit& report_hit) {
  while (!valid.empty()) {
    const int index = valid.PopLowest();
    const auto& [t_near, lanes, packet, term] = candidates[index];
    const Primitive& primitive = solids.primitives[term];
    const RayPacket& ray = stream.packets[packet];
    if ((primitive.next_in_term & primitive.subtrahend_list) == kInvalidIndex) {
      auto [t_enter, t_exit] = IntersectShape(primitive.shape, ray);
      report_hit(index,
                 Hit{t_enter,
                     {term, kInvalidIndex},
                     lanes & (t_enter > 0) & (t_enter <= Min(t_exit, stream.t_max[packet]))});
    } else if (solids.prototypes.empty() && CandidateGroup::CanStartAt(candidates, index, valid)) {
      const CandidateGroup group(candidates, index, valid);
      group.ScatterHits(
          candidates,
          csg_intersector_.FindEntry(solids, term, group.GatherRays(stream), group.lanes(),
                                     group.GatherNearDistances(candidates),
                                     group.GatherMaxDistances(stream)),
          [&](int member_index, const Hit& hit, int /*lane*/)
              SIMD_LAMBDA { report_hit(member_index, hit); });
    } else {
      report_hit(index, csg_intersector_.FindEntry(solids, term, ray, lanes, t_near,
                                                   stream.t_max[packet]));
    }
  }
}

template <typename ReportHit>
SIMD_INLINE void SceneIntersector::IntersectOriginVolumes(const KernelSolids& solids,
                                                          RayStream& stream, int packet,
                                                          VInt medium,
                                                          const ReportHit& report_hit) {
  // With instances, a volume's index is not that of its leaf.
  const auto leaf_count = static_cast<int32_t>(
      solids.traits.has_instanced_dielectrics ? 0 : solids.dielectric_volumes.size());
  const VInt volume_indices = GetVolumeIndex(medium);
  const VMask starts_on_leaf = (volume_indices > kInvalidIndex) & (volume_indices < leaf_count);
  stream.skipped_primitives[packet] = Select(starts_on_leaf, volume_indices, kInvalidIndex);

  const RayPacket& ray = stream.packets[packet];
  VFloat& t_max = stream.t_max[packet];
  for (UniqueValueIterator index(volume_indices, starts_on_leaf & (t_max >= 0)); index.Next();) {
    const DielectricVolume& volume = solids.dielectric_volumes[index.value];
    if (volume.term == kInvalidIndex) continue;
    // A ray that leaves a convex volume cannot enter it again.
    const bool is_convex = solids.primitives[volume.term].subtrahend_list == kInvalidIndex;
    const VMask lanes = is_convex ? index.lanes & ~IsOutsideVolume(medium) : index.lanes;
    if (!lanes.Any()) continue;
    const auto [hit, is_entering] = csg_intersector_.FindBoundary(
        solids, volume, ray, lanes, t_max, MakeBoundaryFilter(volume, ray, medium));
    report_hit(hit, SelectOrZero(is_entering, VInt(kEntryRank)) + index.value, packet);
    // Up to its hit, the ray stays within bounds that no other volume overlaps.
    if (!solids.traits.has_adjacent_dielectrics)
      t_max = Select(hit.is_valid, VFloat(kInactiveRay), t_max);
  }
}

// NOLINTBEGIN(misc-no-recursion): instances nest no deeper than kMaxInstanceNesting.

template <typename Traverse>
SIMD_INLINE void SceneIntersector::SelectClosestHits(const KernelSolids& solids, RayStream& stream,
                                                     PerPacket<ClosestHit>& closest,
                                                     const Traverse& traverse) {
  enum class Pass : uint8_t { kFindFloatMinimum, kFindDoubleMinimum, kFindLowestRank };
  Pass pass = Pass::kFindFloatMinimum;
  PerPacket<WideDouble> min_distances;
  const auto report_tied_hit = [&](Hit hit, VInt rank, int32_t packet) SIMD_LAMBDA
      __attribute__((noinline)) {
        const VMask lanes = hit.is_valid & (hit.distance <= stream.t_max[packet]);
        const DoubleRayPacket ray = WidenRay(stream.packets[packet]);
        const WideDouble distance =
            RefineDistance(solids, instance_hits_, hit.id, ray, WideDouble(hit.distance), lanes);
        WideDouble& min_distance = min_distances[packet];
        min_distance = Select(lanes, Min(distance, min_distance), min_distance);
        if (pass == Pass::kFindDoubleMinimum) return;
        const VMask wins =
            lanes & (distance <= ray.AddEpsilon(min_distance)) & (rank < closest[packet].rank);
        closest[packet].id = Select(wins, hit.id, closest[packet].id);
        closest[packet].rank = Select(wins, rank, closest[packet].rank);
      };
  const auto report_hit = [&](const Hit& hit, VInt rank, int32_t packet) SIMD_LAMBDA {
    if (pass != Pass::kFindFloatMinimum) [[unlikely]]
      return report_tied_hit(hit, rank, packet);
    closest[packet].Update(hit, rank, stream.packets[packet], stream.t_max[packet]);
  };

  for (int packet = 0; packet < stream.packet_count; ++packet)
    closest[packet] = ClosestHit::MakeMiss();
  traverse(report_hit);
  const auto is_tied = [&](int packet) SIMD_LAMBDA {
    return closest[packet].runner_up_distance <= stream.t_max[packet];
  };
  VMask any_tied = VMask::None();
  for (int packet = 0; packet < stream.packet_count; ++packet) any_tied |= is_tied(packet);
  if (!any_tied.Any()) return;

  // Any number of surfaces may coincide, so the tied rays are traced again and no hit is stored.
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    closest[packet].rank = Select(is_tied(packet), VInt(kNoPrimitive), closest[packet].rank);
    stream.t_max[packet] = Select(is_tied(packet), stream.t_max[packet], kInactiveRay);
    min_distances[packet] = kInfinity;
  }
  for (const Pass next_pass : {Pass::kFindDoubleMinimum, Pass::kFindLowestRank}) {
    pass = next_pass;
    traverse(report_hit);
  }
}

template <bool kIsDielectric, typename IntersectLeaves, typename SearchInstances>
SIMD_INLINE void SceneIntersector::TraverseSolids(const KernelSolids& solids, size_t depth,
                                                  const RayStream& stream,
                                                  const IntersectLeaves& intersect_leaves,
                                                  const SearchInstances& search_instances) {
  const Bvh& bvh = kIsDielectric ? solids.dielectric_bvh : solids.term_bvhs[0];
  LevelState& state = level_states_[depth];
  // Without instances, the number of leaf tests needs no limit.
  if (!solids.is_shared &&
      (kIsDielectric ? !solids.traits.has_instanced_dielectrics : solids.prototypes.empty()))
    return state.traverser.Traverse(bvh, stream, intersect_leaves);

  const auto drain_instance_queue = [&](bool may_defer) SIMD_LAMBDA {
    for (int32_t prototype = 0;
         (prototype = state.instance_queue.Dequeue(solids, stream, may_defer)) != kInvalidIndex;) {
      if (!budget_.skips_instances()) search_instances(solids.prototypes[prototype]);
    }
  };
  const auto get_term = [&](const LeafCandidate& candidate) SIMD_LAMBDA {
    return kIsDielectric ? solids.dielectric_volumes[candidate.leaf_index].term
                         : candidate.leaf_index;
  };
  state.traverser.Traverse(
      bvh, stream, [&](const LeafCandidates& candidates, BitSet32 valid) SIMD_LAMBDA {
        budget_.CountLeafTests(valid.size());
        BitSet32 instances;
        for (const int index : valid) {
          instances.InsertIf(
              solids.primitives[get_term(candidates[index])].shape.type == ShapeType::kInstance,
              index);
        }
        intersect_leaves(candidates, valid & ~instances);
        for (const int index : instances)
          state.instance_queue.Enqueue(solids, candidates[index], get_term(candidates[index]));
        if (!instances.empty()) drain_instance_queue(true);
      });
  drain_instance_queue(false);
}

template <typename FindClosest, typename GetRank, typename ReportHit>
SIMD_INLINE void SceneIntersector::SearchInstancesForClosest(LevelState& state,
                                                             const FindClosest& find_closest,
                                                             const GetRank& get_rank,
                                                             const ReportHit& report_hit) {
  RayStream& object_rays = state.instance_queue.object_rays;
  // Every hit that ties with one in range must be found too.
  for (int packet = 0; packet < object_rays.packet_count; ++packet) {
    const VFloat t_max = object_rays.t_max[packet];
    object_rays.t_max[packet] = Select(
        t_max >= 0, t_max + object_rays.packets[packet].ComputeAmbiguityRadius(t_max) * 2, t_max);
  }
  find_closest(object_rays);
  for (const auto& [candidate, packet] : state.instance_queue.packet_mappings) {
    const ClosestHit& object_hit = state.object_hits[packet];
    const VMask lanes = candidate->lanes & object_hit.IsValid();
    if (!lanes.Any()) continue;
    Hit hit = {object_hit.distance / state.instance_queue.t_scales[packet],
               PushInstanceHit(candidate->leaf_index, object_hit.id, instance_hits_), lanes};
    report_hit(ClampToBox(hit, *candidate), get_rank(candidate->leaf_index, object_hit),
               candidate->packet_index);
  }
}

void SceneIntersector::FindClosestOpaque(const KernelSolids& solids, size_t depth,
                                         RayStream& stream, PerPacket<ClosestHit>& closest) {
  LevelState& state = GetLevelState(depth);
  SelectClosestHits(solids, stream, closest, [&](const auto& report_hit) SIMD_LAMBDA {
    // All leaves are tested before any hit is reported, so that the first loop does not branch on
    // them.
    const auto intersect_leaves = [&](const LeafCandidates& candidates,
                                      BitSet32 valid) SIMD_LAMBDA {
      BitSet32 with_hits;
      IntersectOpaqueLeaves(
          solids, stream, candidates, valid, [&](int index, const Hit& hit) SIMD_LAMBDA {
            state.leaf_hits[index].distance = ClampToBox(hit, candidates[index]).distance;
            state.leaf_hits[index].id = hit.id;
            state.leaf_hits[index].is_valid = hit.is_valid;
            with_hits.InsertIf(hit.is_valid.Any(), index);
          });
      for (const int index : with_hits)
        report_hit(state.leaf_hits[index], state.leaf_hits[index].id.primitive,
                   candidates[index].packet_index);
    };
    const auto search_instances = [&](const KernelSolids& prototype) SIMD_LAMBDA {
      SearchInstancesForClosest(
          state,
          [&](RayStream& object_rays) SIMD_LAMBDA {
            FindClosestOpaque(prototype, depth + 1, object_rays, state.object_hits);
          },
          [](int32_t instance, const ClosestHit& /*object_hit*/)
              SIMD_LAMBDA { return VInt(instance); },
          report_hit);
    };
    TraverseSolids<false>(solids, depth, stream, intersect_leaves, search_instances);
  });
}

void SceneIntersector::FindAnyOpaque(const KernelSolids& solids, size_t depth, RayStream& stream) {
  LevelState& state = GetLevelState(depth);
  const auto deactivate = [&](int32_t packet, VMask lanes) SIMD_LAMBDA {
    stream.t_max[packet] = Select(lanes, VFloat(kInactiveRay), stream.t_max[packet]);
  };
  const auto intersect_leaves = [&](const LeafCandidates& candidates, BitSet32 valid) SIMD_LAMBDA {
    IntersectOpaqueLeaves(solids, stream, candidates, valid,
                          [&](int index, const Hit& hit) SIMD_LAMBDA {
                            deactivate(candidates[index].packet_index, hit.is_valid);
                          });
  };
  const auto search_instances = [&](const KernelSolids& prototype) SIMD_LAMBDA {
    RayStream& object_rays = state.instance_queue.object_rays;
    PerPacket<VMask> was_active;
    for (int packet = 0; packet < object_rays.packet_count; ++packet)
      was_active[packet] = object_rays.t_max[packet] >= 0;
    FindAnyOpaque(prototype, depth + 1, object_rays);
    for (const auto& [candidate, packet] : state.instance_queue.packet_mappings) {
      deactivate(candidate->packet_index, candidate->lanes & was_active[packet] &
                                              (object_rays.t_max[packet] == kInactiveRay));
    }
  };
  TraverseSolids<false>(solids, depth, stream, intersect_leaves, search_instances);
}

void SceneIntersector::FindClosestDielectric(const KernelSolids& solids, size_t depth,
                                             RayStream& stream, const SoaArray<int32_t>& media,
                                             PerPacket<ClosestHit>& closest) {
  if (depth == 0) budget_.BeginQuery();
  LevelState& state = GetLevelState(depth);
  SelectClosestHits(solids, stream, closest, [&](const auto& report_hit) SIMD_LAMBDA {
    const auto intersect_leaves = [&](const LeafCandidates& candidates,
                                      BitSet32 valid) SIMD_LAMBDA {
      // The searches below branch unpredictably, so their cache misses would not overlap.
      for (const int index : valid) {
        __builtin_prefetch(
            &solids.primitives[solids.dielectric_volumes[candidates[index].leaf_index].term]);
      }
      while (!valid.empty()) {
        const int index = valid.PopLowest();
        const auto& [t_near, lanes, packet, leaf_index] = candidates[index];
        const DielectricVolume& volume = solids.dielectric_volumes[leaf_index];
        const auto report_crossing = [&](int candidate_index, const Hit& hit,
                                         VInt entry_rank) SIMD_LAMBDA {
          report_hit(ClampToBox(hit, candidates[candidate_index]), entry_rank + volume.first_index,
                     candidates[candidate_index].packet_index);
        };
        if (solids.prototypes.empty() && CandidateGroup::CanStartAt(candidates, index, valid)) {
          const CandidateGroup group(candidates, index, valid);
          const RayPacket ray = group.GatherRays(stream);
          const BoundaryHit result = csg_intersector_.FindBoundary(
              solids, volume, ray, group.lanes(), group.GatherMaxDistances(stream),
              MakeBoundaryFilter(volume, ray, group.GatherValues(media)));
          const VInt entry_ranks = SelectOrZero(result.is_entering, VInt(kEntryRank));
          group.ScatterHits(candidates, result.hit,
                            [&](int member_index, const Hit& hit, int lane) SIMD_LAMBDA {
                              report_crossing(member_index, hit, ExtractLane(entry_ranks, lane));
                            });
          continue;
        }
        const RayPacket& ray = stream.packets[packet];
        auto [hit, is_entering] = csg_intersector_.FindBoundary(
            solids, volume, ray, lanes, stream.t_max[packet],
            MakeBoundaryFilter(volume, ray, media.Load(packet * kSimdWidth)));
        report_crossing(index, hit, SelectOrZero(is_entering, VInt(kEntryRank)));
      }
    };
    // A prototype numbers its volumes from 0.
    const auto search_instances = [&](const KernelSolids& prototype) SIMD_LAMBDA {
      for (const auto& [candidate, packet] : state.instance_queue.packet_mappings) {
        state.object_media.MaskedStore(
            packet * kSimdWidth, candidate->lanes,
            media.Load(candidate->packet_index * kSimdWidth) -
                2 * solids.shading_data[candidate->leaf_index].first_dielectric);
      }
      SearchInstancesForClosest(
          state,
          [&](RayStream& object_rays) SIMD_LAMBDA {
            FindClosestDielectric(prototype, depth + 1, object_rays, state.object_media,
                                  state.object_hits);
          },
          [&](int32_t instance, const ClosestHit& object_hit) SIMD_LAMBDA {
            return object_hit.rank + solids.shading_data[instance].first_dielectric;
          },
          report_hit);
    };
    for (int packet = 0; packet < stream.packet_count; ++packet)
      IntersectOriginVolumes(solids, stream, packet, media.Load(packet * kSimdWidth), report_hit);
    TraverseSolids<true>(solids, depth, stream, intersect_leaves, search_instances);
  });
}

// NOLINTEND(misc-no-recursion)

int32_t SceneIntersector::FindTermContainingCamera(const KernelScene& scene) {
  // The direction is arbitrary, but unlikely to be parallel to a face.
  RayPacket ray = RayPacket::Create({0, 0, 0}, Normalize({0.29F, 0.47F, 0.83F}));
  const VFloat t_max = Select(VMask::FirstN(1), VFloat(0), kInactiveRay);
  int32_t containing_term = kInvalidIndex;
  const auto visit_leaf = [&](int32_t term, VMask lanes, VFloat /*t_near*/) SIMD_LAMBDA {
    if (csg_intersector_.ContainsOrigin(scene, term, ray, lanes).Any())
      containing_term = std::max(containing_term, term);
  };
  PacketTraverser(ray, 0, t_max, visit_leaf).Traverse(scene.term_bvhs[0]);
  return containing_term;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
