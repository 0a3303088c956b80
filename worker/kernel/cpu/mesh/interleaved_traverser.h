// Traverses a scene's triangles with incoherent rays.
//
// Each ray visits the nodes that it would visit alone, nearest first, with a stack of its own. But
// several dozen rays are in flight, and each round advances every one by one step: it pops and
// prefetches, groups the rays by what they popped, and runs one loop without data-dependent
// branches for each group. So the steps of different rays overlap in the processor, and neither
// mispredictions nor cache misses stall it, which are most of the time of a plain traversal.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/kernel/cpu/mesh/level_ray.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

class InterleavedTraverser {
 public:
  // Updates `query.hits` for the rays at `ray_indices`.
  void Traverse(const MeshQuery& query, std::span<const int32_t> ray_indices);

 private:
  static constexpr int kMaxRaysInFlight = 32;

  struct HitRecord {
    LeafTriangle triangle;
    const TriangleId* id;
    const MeshPlacement* placement;  // null if the record is empty
    Array<float, 2> barycentrics;
  };

  struct alignas(64) RayState {
    BoxRay box_ray;  // in the current level
    float t_max;
    MeshNodeRef current;
    const void* current_data;  // the node, or the coordinates of the leaf
    const MeshBvhNode* nodes;
    // The bits of MeshNodeRefs. `key_offset_` further on are their entry distances, as bits.
    int32_t* stack_top;
    int32_t* stack_bottom;

    // These are valid in a bottom level.
    const float* coordinates;
    const MeshPlacement* placement;
    // A leaf has triangles if its bits exceed this, which in the top level none does.
    int32_t triangle_leaf_floor;
    uint32_t candidate_slots;  // of the leaf `current`
    RotatedRay rotated_ray;
    bool is_filtered;

    // The second is the closest hit. Misses are written to the first, which avoids a branch.
    Array<HitRecord, 2> records;
    int32_t ray_index;  // kInvalidIndex once no ray is left for this state
    Array<double, 3> render_origin;
    Array<double, 3> render_direction;
    BoxRay render_box_ray;
  };

  struct RayList {
    SIMD_INLINE std::span<RayState* const> GetRays() const { return {rays.data(), size}; }

    Array<RayState*, kMaxRaysInFlight> rays;
    size_t size = 0;
  };

  // The children of one node, whose keys are on a ray's stack in the order of their slots.
  struct UnsortedChildren {
    const int32_t* children;
    int32_t* stack_position;
  };

  void StartRay(const MeshQuery& query, int32_t ray_index, RayState& ray) const;
  void EnterPlacement(const MeshQuery& query, const MeshPlacement& placement, RayState& ray) const;
  void PushLevel(RayState& ray) const;

  // The phases of one round.
  void PopAndGroupRays();
  template <bool kIsOrdered>
  void IntersectNodes();
  void SortChildren() const;
  void CullLeafTriangles();
  void IntersectCandidates(const MeshQuery& query) const;
  void ChangeLevels(const MeshQuery& query, std::span<const int32_t>& pending_rays);

  static bool AcceptsHit(const MeshQuery& query, const RayState& ray, const HitRecord& record,
                         float distance);
  void CullStack(RayState& ray) const;
  static void StoreHit(const MeshQuery& query, const RayState& ray);

  Array<RayState, kMaxRaysInFlight> states_;
  RayList active_rays_;
  RayList node_rays_;
  RayList leaf_rays_;
  RayList candidate_rays_;
  RayList level_change_rays_;
  Array<UnsortedChildren, kMaxRaysInFlight> unsorted_children_;  // indexed as `node_rays_`
  std::vector<int32_t> stacks_;
  size_t key_offset_ = 0;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
