// Single-ray traversal, with one stack of (ray, node, t_near) entries that all rays share. Each
// step pops many entries, tests each ray against its node's 16 children, and pushes the hits with a
// branchless compress-store.
//
// This is the one loop besides TraverseBvh. Running that loop for each ray instead, with
// distance-sorted children, takes 27% longer on a sphereflake and 13% on a molecule, and 3.3% over
// 13 scenes (AVX2, Zen 3).
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "worker/kernel/cpu/bvh/leaf_candidate.h"
#include "worker/kernel/cpu/bvh/node_intersector.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

class SingleRayTraverser {
 public:
  // Schedules the `lanes` of a packet to traverse the subtree at `node_index`.
  SIMD_INLINE void AddRays(int32_t packet_index, VMask lanes, int32_t node_index) {
    node_stack_.ReserveAdditional(kSimdWidth);
    StackWriter writer = node_stack_.GetWriter();
    writer.Push(lanes, VInt::Iota() + packet_index * kSimdWidth,
                {NodeRef::FromNodeIndex(node_index).bits}, 0);
    node_stack_.size = writer.size;
  }

  // Traverses until all the scheduled rays are done.
  void Traverse(const Bvh& bvh, const RayStream& stream, LeafIntersector intersect_leaves);

 private:
  // Appends to a RayNodeStack. It is a copy of its pointers, which the compiler can keep in
  // registers.
  struct StackWriter {
    // Appends the first `count` lanes.
    SIMD_INLINE void Append(int count, VInt new_ray_indices, VInt new_child_bits,
                            VFloat new_t_near) {
      new_ray_indices.Store(ray_indices + size);
      new_child_bits.Store(child_bits + size);
      new_t_near.Store(t_near + size);
      size += count;
    }
    SIMD_INLINE void Push(VMask lanes, VInt new_ray_indices, VNodeRef children, VFloat new_t_near) {
      Append(lanes.CountTrue(), new_ray_indices.Compress(lanes), children.bits.Compress(lanes),
             new_t_near.Compress(lanes));
    }

    int32_t* ray_indices;
    int32_t* child_bits;
    float* t_near;
    size_t size;
  };

  // A ray's index is its packet's times kSimdWidth, plus its lane.
  struct RayNodeStack {
    SIMD_INLINE void ReserveAdditional(size_t count) {
      if (size + count <= ray_indices.size()) return;
      ray_indices.resize(2 * size + count);
      child_bits.resize(ray_indices.size());
      t_near.resize(ray_indices.size());
    }
    SIMD_INLINE StackWriter GetWriter() {
      return {ray_indices.data(), child_bits.data(), t_near.data(), size};
    }
    SIMD_INLINE NodeRef GetChild(size_t index) const { return {child_bits[index]}; }

    std::vector<int32_t> ray_indices;
    std::vector<int32_t> child_bits;
    std::vector<float> t_near;
    size_t size = 0;
  };

  // Moves entries from `node_stack_` to `hit_children_`, as the children that their rays hit.
  void ExpandNodes(const BvhNode* nodes, const RayStream& stream);
  // Moves `hit_children_` to the two stacks. A ray hits few of a node's children, so this takes
  // fewer compress-stores than pushing to both stacks from each node.
  void PartitionChildren();
  // Makes the entries of each leaf mostly consecutive in `leaf_stack_`, for candidate_group.h.
  void SortQueuedLeaves();
  void IntersectQueuedLeaves(const RayStream& stream, LeafIntersector intersect_leaves);

  RayNodeStack hit_children_;
  RayNodeStack node_stack_;
  RayNodeStack leaf_stack_;
  LeafCandidates candidates_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
