#include "worker/kernel/cpu/bvh/traversal_stream.h"

#include <algorithm>
#include <array>
#include <span>

#include "worker/kernel/cpu/bvh/traverse.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Without `flatten`, GCC calls a node test out of line, which costs 2% on a city of 2,500 towers.
[[gnu::flatten]] void StreamTraverser::Traverse(const Bvh& bvh, const RayStream& stream,
                                                LeafIntersector intersect_leaves) {
  for (const PrimRef& leaf : bvh.unbounded_refs)
    IntersectLeafWithAllPackets(leaf, stream, intersect_leaves);
  if (bvh.nodes.empty()) return;
  if (!stream.is_incoherent && TraverseFrustum(bvh, stream, intersect_leaves)) return;
  for (int packet = 0; packet < stream.packet_count; ++packet)
    TraversePacket(bvh, stream, packet, intersect_leaves);
  single_ray_traverser_.Traverse(bvh, stream, intersect_leaves);
}

SIMD_INLINE void StreamTraverser::TraversePacket(const Bvh& bvh, const RayStream& stream,
                                                 int packet, LeafIntersector intersect_leaves) {
  const RayPacket& ray = stream.packets[packet];
  const VMask active_lanes =
      IntersectAabb(bvh.bounds, ray).Intersect({0, stream.t_max[packet]}).IsNonEmpty();
  if (!active_lanes.Any()) return;
  if (stream.is_incoherent || active_lanes.CountTrue() <= kSingleRayThreshold)
    return single_ray_traverser_.AddRays(packet, active_lanes, 0);

  Frustum frustum;
  frustum.InitFromPacket(ray, active_lanes);
  float t_max = ReduceMax(active_lanes, stream.t_max[packet]);
  VMask lanes = active_lanes;  // those that intersect the current child
  const auto cull_children = [&](const BvhNode& node, SortedChildSet& children) SIMD_LAMBDA {
    const int child_count = children.Assign(node, frustum, 0, t_max);
    if (child_count <= lanes.CountTrue()) return child_count;
    // Each child costs a test of all lanes, so with more children than lanes, single rays are
    // cheaper.
    single_ray_traverser_.AddRays(packet, lanes, static_cast<int32_t>(&node - bvh.nodes.data()));
    return 0;
  };
  const auto visit_child = [&](const Aabb& bounds, NodeRef child) SIMD_LAMBDA {
    Interval interval = IntersectAabb(bounds, ray).Intersect({0, stream.t_max[packet]});
    lanes = interval.IsNonEmpty();
    if (child.IsLeaf()) lanes &= stream.skipped_primitives[packet] != child.GetLeafIndex();
    if (!lanes.Any()) return TraversalStep::kContinue;
    if (child.IsInner()) return TraversalStep::kDescend;
    candidates_[0].Set(interval.t_enter, lanes, packet, child.GetLeafIndex());
    intersect_leaves(candidates_, BitSet32(1));
    t_max = ReduceMax(active_lanes, stream.t_max[packet]);
    return t_max < 0 ? TraversalStep::kStop : TraversalStep::kContinue;
  };
  TraverseBvh<SortedChildSet>(bvh, cull_children, visit_child);
}

SIMD_INLINE bool StreamTraverser::TraverseFrustum(const Bvh& bvh, const RayStream& stream,
                                                  LeafIntersector intersect_leaves) {
  RayPacketBounds ray_bounds = RayPacketBounds::MakeEmpty();
  VFloat lane_t_max = kInactiveRay;
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    ray_bounds.Extend(stream.packets[packet], stream.t_max[packet] >= 0);
    lane_t_max = Max(stream.t_max[packet], lane_t_max);
  }
  const float t_max = ReduceMax(lane_t_max);
  if (t_max < 0) return true;
  Frustum frustum;
  frustum.InitFromBounds(ray_bounds);

  constexpr int kMaxNodes = 32;
  constexpr int kMaxLeaves = 32;
  std::array<PrimRef, kMaxLeaves> leaves;
  int leaf_count = 0;
  int node_count = 0;
  // The leaves so far, plus one for each child that is still to be visited.
  int expected_leaf_count = 1;
  const auto cull_children = [&](const BvhNode& node, SortedChildSet& children) SIMD_LAMBDA {
    const int child_count = children.Assign(node, frustum, 0, t_max);
    ++node_count;
    expected_leaf_count += child_count - 1;
    return child_count;
  };
  const auto visit_child = [&](const Aabb& bounds, NodeRef child) SIMD_LAMBDA {
    if (node_count > kMaxNodes || expected_leaf_count > kMaxLeaves) return TraversalStep::kStop;
    if (child.IsInner()) return TraversalStep::kDescend;
    leaves[leaf_count++] = {bounds, child.GetLeafIndex()};
    return TraversalStep::kContinue;
  };
  if (!TraverseBvh<SortedChildSet>(bvh, cull_children, visit_child)) return false;

  for (const PrimRef& leaf : std::span(leaves).first(leaf_count))
    IntersectLeafWithAllPackets(leaf, stream, intersect_leaves);
  return true;
}

SIMD_INLINE void StreamTraverser::IntersectLeafWithAllPackets(PrimRef leaf, const RayStream& stream,
                                                              LeafIntersector intersect_leaves) {
  const bool is_bounded = leaf.bounds.is_bounded();
  for (int first_packet = 0; first_packet < stream.packet_count;
       first_packet += BitSet32::kCapacity) {
    const int count = std::min(stream.packet_count - first_packet, BitSet32::kCapacity);
    BitSet32 valid;
    for (int i = 0; i < count; ++i) {
      const int packet = first_packet + i;
      Interval interval = {0, stream.t_max[packet]};
      if (is_bounded)
        interval = IntersectAabb(leaf.bounds, stream.packets[packet]).Intersect(interval);
      const VMask lanes = interval.IsNonEmpty() & (stream.skipped_primitives[packet] != leaf.index);
      candidates_[i].Set(interval.t_enter, lanes, packet, leaf.index);
      valid.InsertIf(lanes.Any(), i);
    }
    if (!valid.empty()) intersect_leaves(candidates_, valid);
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
