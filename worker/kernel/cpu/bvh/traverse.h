// The BVH traversal loop, for box queries, point queries, packets and whole-stream frusta.
// traversal_single_ray.h has the only other one.
#pragma once

#include <array>
#include <cstdint>

#include "worker/kernel/cpu/bvh/child_set.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

enum class TraversalStep : uint8_t { kContinue, kDescend, kStop };

// Traverses the tree of `bvh`, which must have one, depth first in the order of `ChildSet`.
//
// `cull_children(node, child_set)` assigns the children to visit, and returns their number.
// `visit_child(bounds, child)` returns the next step, which can be kDescend only for an inner node.
// Returns false if that stopped the traversal.
template <typename ChildSet, typename CullChildren, typename VisitChild>
// NOLINTNEXTLINE(misc-no-recursion): a visitor may traverse the BVH of an instance.
SIMD_INLINE bool TraverseBvh(const Bvh& bvh, const CullChildren& cull_children,
                             const VisitChild& visit_child) {
  std::array<ChildSet, kMaxBvhDepth + 1> child_sets;
  std::array<const BvhNode*, kMaxBvhDepth + 1> parents;
  std::array<int, kMaxBvhDepth + 1> remaining_counts;
  int depth = 0;
  const auto push = [&](int32_t node_index) SIMD_LAMBDA {
    parents[depth] = &bvh.nodes[node_index];
    remaining_counts[depth] = cull_children(*parents[depth], child_sets[depth]);
    if (remaining_counts[depth] > 0) ++depth;
  };
  for (push(0); depth > 0;) {
    const BvhNode& parent = *parents[depth - 1];
    const int slot = child_sets[depth - 1].Pop();
    if (--remaining_counts[depth - 1] == 0) --depth;
    const NodeRef child = parent.GetChild(slot);
    const TraversalStep step = visit_child(parent.GetChildBounds(slot), child);
    if (step == TraversalStep::kStop) return false;
    if (step == TraversalStep::kDescend) push(child.GetNodeIndex());
  }
  return true;
}

// Calls `visit_leaf(prim_ref)` for the items of `bvh` that overlap `box`, until it returns false.
// Returns false if it did.
template <typename VisitLeaf>
SIMD_INLINE bool VisitOverlappingLeaves(const Bvh& bvh, const Aabb& box,
                                        const VisitLeaf& visit_leaf) {
  for (const PrimRef& prim_ref : bvh.unbounded_refs) {
    if (box.Overlaps(prim_ref.bounds) && !visit_leaf(prim_ref)) return false;
  }
  return bvh.nodes.empty() ||
         TraverseBvh<UnsortedChildSet>(
             bvh,
             [&](const BvhNode& node, UnsortedChildSet& children)
                 SIMD_LAMBDA { return children.Assign(node, box); },
             [&](const Aabb& bounds, NodeRef child) SIMD_LAMBDA {
               if (child.IsInner()) return TraversalStep::kDescend;
               // An infinite `box` overlaps the empty bounds of an unused slot too.
               const bool continues =
                   !child.IsLeaf() || visit_leaf(PrimRef{bounds, child.GetLeafIndex()});
               return continues ? TraversalStep::kContinue : TraversalStep::kStop;
             });
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
