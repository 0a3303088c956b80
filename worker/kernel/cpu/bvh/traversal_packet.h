// Finds the leaves that one packet intersects, for a query that cannot be batched with others.
// traversal_stream.h does the same for a whole stream.
#pragma once

#include "worker/kernel/cpu/bvh/traverse.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// NOLINTBEGIN(misc-no-recursion): a visitor may traverse the BVH of an instance.

// Searches from `t_min`, which is not negative, to `t_max`, which `visit_leaf` may shorten as it
// goes. `visit_leaf(leaf_index, lanes, t_near)` gets the lanes that intersect the leaf's box in
// that range, and the distances at which they start to.
template <typename VisitLeaf>
class PacketTraverser {
 public:
  SIMD_INLINE PacketTraverser(const RayPacket& ray, VFloat t_min, const VFloat& t_max,
                              const VisitLeaf& visit_leaf)
      : ray_(ray), t_min_(t_min), t_max_(t_max), visit_leaf_(visit_leaf) {}

  SIMD_INLINE void Traverse(ArrayView<PrimRef> prim_refs) const {
    for (const PrimRef& prim_ref : prim_refs)
      VisitChild(prim_ref.bounds, NodeRef::FromLeafIndex(prim_ref.index));
  }

  SIMD_INLINE void Traverse(const Bvh& bvh) const {
    Traverse(bvh.unbounded_refs);
    if (bvh.nodes.empty()) return;
    const VMask lanes = IntersectBounds(bvh.bounds).IsNonEmpty();
    if (!lanes.Any()) return;
    if ((lanes & (t_max_ - t_min_ > ray_.ComputeEpsilon(t_max_) * 4)).Any()) {
      TraverseFrustum(bvh, lanes);
    } else {
      TraversePoints(bvh, lanes);
    }
  }

 private:
  SIMD_INLINE Interval IntersectBounds(const Aabb& bounds) const {
    return IntersectAabb(bounds, ray_).Intersect({t_min_, t_max_});
  }

  SIMD_INLINE TraversalStep VisitChild(const Aabb& bounds, NodeRef child) const {
    Interval interval = IntersectBounds(bounds);
    const VMask lanes = interval.IsNonEmpty();
    if (!lanes.Any()) return TraversalStep::kContinue;
    if (child.IsInner()) return TraversalStep::kDescend;
    visit_leaf_(child.GetLeafIndex(), lanes, interval.t_enter);
    return TraversalStep::kContinue;
  }

  [[gnu::noinline]] void TraverseFrustum(const Bvh& bvh, VMask lanes) const {
    Frustum frustum;
    frustum.InitFromPacket(ray_, lanes);
    const float t_min = ReduceMin(lanes, t_min_);
    const float t_max = ReduceMax(lanes, t_max_);
    TraverseBvh<SortedChildSet>(
        bvh,
        [&](const BvhNode& node, SortedChildSet& children)
            SIMD_LAMBDA { return children.Assign(node, frustum, t_min, t_max); },
        [&](const Aabb& bounds, NodeRef child) SIMD_LAMBDA { return VisitChild(bounds, child); });
  }

  // Most CSG queries are so short that each lane only asks what is around one point, which needs no
  // frustum and no order.
  [[gnu::noinline]] void TraversePoints(const Bvh& bvh, VMask lanes) const {
    VFloat3 start = ray_.GetPoint(t_min_);
    VFloat3 end = ray_.GetPoint(t_max_);
    // This is 16 units of roundoff. GetPoint, IntersectAabb and the direction itself have about 9.
    const VFloat margin = ray_.ComputeEpsilon(t_max_) * 0.5F;
    VAabb neighborhoods = {
        {Min(start.x, end.x) - margin, Min(start.y, end.y) - margin, Min(start.z, end.z) - margin},
        {Max(start.x, end.x) + margin, Max(start.y, end.y) + margin, Max(start.z, end.z) + margin}};
    Aabb packet_bounds;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; ++axis) {
      packet_bounds.lower[axis] = ReduceMin(lanes, neighborhoods.lower[axis]);
      packet_bounds.upper[axis] = ReduceMax(lanes, neighborhoods.upper[axis]);
    }
    TraverseBvh<UnsortedChildSet>(
        bvh,
        [&](const BvhNode& node, UnsortedChildSet& children)
            SIMD_LAMBDA { return children.Assign(node, packet_bounds); },
        [&](const Aabb& bounds, NodeRef child) SIMD_LAMBDA {
          if (!(lanes & OverlapsAabb(neighborhoods, VAabb::Broadcast(bounds))).Any())
            return TraversalStep::kContinue;
          return child.IsInner() ? TraversalStep::kDescend : VisitChild(bounds, child);
        });
  }

  const RayPacket& ray_;
  const VFloat t_min_;
  const VFloat& t_max_;
  const VisitLeaf& visit_leaf_;
};

// NOLINTEND(misc-no-recursion)

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
