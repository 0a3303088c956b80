// Traverses a scene's triangles with coherent rays, such as those of the camera.
//
// A beam is the rays of one packet whose directions have the same signs and the same dominant axis.
// Interval arithmetic tests it against all children of a node at the cost of one ray. Up to 32
// beams share one stack, whose entries have a bit for each. Only leaves are tested ray by ray.
#pragma once

#include <cstdint>
#include <vector>

#include "common/base/bit_set32.h"
#include "worker/kernel/cpu/mesh/mesh_query.h"
#include "worker/kernel/cpu/mesh/rotated_leaf.h"
#include "worker/kernel/geometry/triangle_intersect.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

class BeamTraverser {
 public:
  // Updates `query.hits` for the packets that are coherent. Then IsFinished tells which of them
  // need no other traversal.
  void Traverse(const MeshQuery& query);

  bool IsFinished(int packet) const { return remaining_work_[packet] > 0; }

 private:
  static constexpr int kMaxBeams = BitSet32::kCapacity;

  // Rays of one packet, in the space of one level.
  struct LevelRays {
    VFloat3 origin;
    VFloat3 direction;
    VInt beam_keys;  // equal in the lanes of one beam
    VMask lanes;
    int packet;
  };

  // The bounds of a beam on one axis, which give the earliest entry into a slab and the latest
  // exit.
  struct AxisInterval {
    float near_origin;
    float near_scale;
    float far_origin;
    float far_scale;
  };

  struct Beam {
    Array<AxisInterval, 3> intervals;
    float t_max;  // negative once it has ended
    int packet;
    VMask lanes;
    VMask leaf_lanes;  // those that enter the current leaf
    VFloat3 origin;
    VFloat3 inverse_direction;
    // These are valid in a bottom level, and have their axes rotated.
    VFloat3 culling_origin;
    Array<VFloat, 2> culling_slopes;
    VFloat z_direction;
    WideDouble x_slope;  // These three are as in ShearedRay.
    WideDouble y_slope;
    WideDouble z_scale;
  };

  // The working memory of one level.
  struct Level {
    const MeshBvhNode* nodes;
    const MeshPlacement* placement = nullptr;  // null in the top level
    Array<LevelRays, kMaxBeams> rays;
    size_t ray_count = 0;
    Array<Beam, kMaxBeams> beams;
    size_t beam_count = 0;
    Array<int, 3> near_plane_offsets;
    Array<uint8_t, 3> shear_axes;
    // Three stacks: sort keys, which have the child's slot; sets of beams; and parent nodes.
    std::vector<int32_t> stack_keys;
    std::vector<int32_t> stack_beams;
    std::vector<int32_t> stack_parents;
  };

  static void AddRays(int packet, VMask lanes, const VFloat3& origin, const VFloat3& direction,
                      Level& level);
  void AddObjectSpaceRays(const MeshQuery& query, const MeshPlacement& placement, int packet,
                          VMask lanes);
  static void ShearBeam(const LevelRays& rays, const Array<uint8_t, 3>& axes, Beam& beam);
  // Moves the rays of one beam key from `level.rays` to `level.beams`. Returns false if none is
  // left.
  static bool TakeBeams(const MeshQuery& query, Level& level);
  // Calls `visit_leaf(parent, slot, beams)` for the leaves that the rays of `level` may enter.
  template <typename VisitLeaf>
  static void TraverseLevel(const MeshQuery& query, Level& level, const VisitLeaf& visit_leaf);
  static size_t PushChildren(int32_t node_index, BitSet32 beams, size_t stack_size, Level& level);
  BitSet32 IntersectLeafBounds(const MeshQuery& query, const MeshBvhNode& parent, int slot,
                               BitSet32 beams, Level& level);
  static void UpdateEnds(const MeshQuery& query, BitSet32 beams, Level& level);

  void TraverseTopLevel(const MeshQuery& query);
  void TraverseBottomLevel(const MeshQuery& query, const MeshPlacement& placement);
  void IntersectLeaf(const MeshQuery& query, const MeshBvhNode& parent, int leaf_slot,
                     BitSet32 beams);
  void IntersectTriangle(const MeshQuery& query, MeshNodeRef leaf, const RotatedLeaf& triangles,
                         int slot, const Beam& beam) const;

  Level top_level_;
  Level bottom_level_;
  // A packet is abandoned once it has cost about as much as its rays would have singly.
  PerPacket<int> remaining_work_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
