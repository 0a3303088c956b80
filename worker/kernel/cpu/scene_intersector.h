// Closest-hit and occlusion queries on a whole scene: on its solids, and then on its triangles. An
// opaque hit on a solid is a point where a ray enters it; since exits do not count, a ray cannot
// hit the surface that it leaves.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "worker/kernel/cpu/bvh/instance_ray_queue.h"
#include "worker/kernel/cpu/closest_hit.h"
#include "worker/kernel/cpu/csg/csg_intersector.h"
#include "worker/kernel/cpu/mesh/mesh_intersector.h"
#include "worker/kernel/hit_queue.h"

#include "worker/kernel/cpu/bvh/traversal_stream.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Holds one thread's working memory. Every query modifies the stream's t_max.
class SceneIntersector {
 public:
  // Fills the intersection fields of `hits` with the closest opaque or dielectric surface. `media`
  // has each ray's medium, and is read only if the scene has dielectrics.
  void IntersectClosest(const KernelScene& scene, RayStream& stream, const SoaArray<int32_t>& media,
                        HitQueue& hits);

  // Does the same for dielectric surfaces alone.
  void IntersectDielectrics(const KernelScene& scene, RayStream& stream,
                            const SoaArray<int32_t>& media, HitQueue& hits);

  // Sets the t_max of each ray that hits an opaque surface to kInactiveRay.
  void IntersectShadow(const KernelScene& scene, RayStream& stream);

  // Does the same for any surface, opaque or dielectric.
  void IntersectOcclusion(const KernelScene& scene, RayStream& stream,
                          const SoaArray<int32_t>& media);

  // Returns an opaque term that contains the camera, or kInvalidIndex.
  int32_t FindTermContainingCamera(const KernelScene& scene);

  // What HitQueue::instance_hit_indices refers to, until the next query that fills a HitQueue.
  const InstanceHitStack& instance_hits() const { return instance_hits_; }
  TraversalBudget& budget() { return budget_; }

 private:
  static constexpr size_t kMaxLevelCount = 9;  // scene::kMaxInstanceNesting, and the root

  // The working memory for one depth of instance nesting.
  struct LevelState {
    StreamTraverser traverser;
    std::array<Hit, kMaxLeafCandidates> leaf_hits;
    InstanceRayQueue instance_queue;
    PerPacket<ClosestHit> object_hits;
    SoaArray<int32_t> object_media;
  };

  // The lowest volumes, other than its own, that contain a point just before a dielectric hit, and
  // one just after it.
  struct NeighborVolumes {
    VInt before;
    VInt after;
  };

  // The working memory for a scene whose dielectrics touch or overlap.
  struct AdjacencyState {
    RayStream rays;  // from the last surface that each has skipped
    SoaArray<int32_t> media;
    RayStream probes;
    PerPacket<NeighborVolumes> neighbors;
    PerPacket<ClosestHit> visible_hits;
    PerPacket<VFloat> outside_iors;
  };

  LevelState& GetLevelState(size_t depth);

  // These are the public queries, for solids alone.
  void IntersectSolids(const KernelScene& scene, RayStream& stream, const SoaArray<int32_t>& media,
                       HitQueue& hits);
  void IntersectDielectricSolids(const KernelScene& scene, RayStream& stream,
                                 const SoaArray<int32_t>& media, HitQueue& hits);

  // These search `solids`, which are at `depth` of instance nesting.
  void FindClosestOpaque(const KernelSolids& solids, size_t depth, RayStream& stream,
                         PerPacket<ClosestHit>& closest);
  void FindAnyOpaque(const KernelSolids& solids, size_t depth, RayStream& stream);
  void FindClosestDielectric(const KernelSolids& solids, size_t depth, RayStream& stream,
                             const SoaArray<int32_t>& media, PerPacket<ClosestHit>& closest);

  // Sets `dielectric_hits_` to the closest surfaces that no other volume fills; see
  // adjacent_dielectrics.cc.
  void FindVisibleDielectric(const KernelScene& scene, RayStream& stream,
                             const SoaArray<int32_t>& stream_media);
  // Sets the neighbors of `dielectric_hits_` in `adjacency_`.
  void FindNeighborVolumes(const KernelScene& scene);
  // Returns the lowest of the volumes that `volume` stands for, other than `skipped_volumes`, that
  // contains the origin of `probe`.
  VInt FindContainingVolume(const KernelSolids& solids, const DielectricVolume& volume,
                            const RayPacket& probe, VMask lanes, VInt skipped_volumes);
  void StoreMedia(const KernelScene& scene, int packet, HitQueue& hits);

  // `traverse(report_hit)` calls `report_hit(hit, rank, packet_index)` for each hit of `stream`. It
  // is called again for the rays whose closest hits tie in float.
  template <typename Traverse>
  void SelectClosestHits(const KernelSolids& solids, RayStream& stream,
                         PerPacket<ClosestHit>& closest, const Traverse& traverse);

  // Traverses the terms of `solids`, or with `kIsDielectric` their dielectrics. Passes the
  // leaves that are not instances to `intersect_leaves`, and calls `search_instances(prototype)`
  // each time that the instance queue at `depth` has object rays ready.
  template <bool kIsDielectric, typename IntersectLeaves, typename SearchInstances>
  void TraverseSolids(const KernelSolids& solids, size_t depth, const RayStream& stream,
                      const IntersectLeaves& intersect_leaves,
                      const SearchInstances& search_instances);

  // Has `find_closest(object_rays)` fill `state.object_hits`, and reports them as hits on their
  // instances, with the rank `get_rank(instance, object_hit)`.
  template <typename FindClosest, typename GetRank, typename ReportHit>
  void SearchInstancesForClosest(LevelState& state, const FindClosest& find_closest,
                                 const GetRank& get_rank, const ReportHit& report_hit);

  // Calls `report_hit(candidate_index, hit)` at least for each of the `valid` candidates that has a
  // hit.
  template <typename ReportHit>
  void IntersectOpaqueLeaves(const KernelSolids& solids, const RayStream& stream,
                             const LeafCandidates& candidates, BitSet32 valid,
                             const ReportHit& report_hit);

  // Intersects each ray of `packet` with the volume that it starts on, and makes the traversal skip
  // that volume. Deactivates the rays whose closest hit is then known.
  template <typename ReportHit>
  void IntersectOriginVolumes(const KernelSolids& solids, RayStream& stream, int packet,
                              VInt medium, const ReportHit& report_hit);

  InstanceHitStack instance_hits_;
  TraversalBudget budget_;
  CsgIntersector csg_intersector_{instance_hits_, budget_};
  WorkList<LevelState, kMaxLevelCount> level_states_;
  WorkList<AdjacencyState, 1> adjacency_;  // created on first use
  PerPacket<ClosestHit> opaque_hits_;
  PerPacket<ClosestHit> dielectric_hits_;
  MeshIntersector mesh_intersector_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
