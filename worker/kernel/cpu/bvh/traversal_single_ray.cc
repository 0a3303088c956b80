#include "worker/kernel/cpu/bvh/traversal_single_ray.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

// Enough to amortize the loops' mispredicted exits, and few enough that rays reach leaves, which
// shorten their t_max, before they have expanded most of the tree.
constexpr size_t kMaxEntriesPerStep = 128;

// In a larger tree, few rays of a step reach the same leaf.
constexpr size_t kMaxNodesToSortLeaves = 64;

template <typename T>
SIMD_INLINE T GetRayValue(const PerPacket<SimdVector<T>>& packets, uint32_t ray_index) {
  return ExtractLane(packets[0], static_cast<int>(ray_index));
}

}  // namespace

void SingleRayTraverser::Traverse(const Bvh& bvh, const RayStream& stream,
                                  LeafIntersector intersect_leaves) {
  while (node_stack_.size > 0) {
    ExpandNodes(bvh.nodes.data(), stream);
    PartitionChildren();
    if (stream.is_incoherent && bvh.nodes.size() <= kMaxNodesToSortLeaves) SortQueuedLeaves();
    IntersectQueuedLeaves(stream, intersect_leaves);
  }
}

SIMD_INLINE void SingleRayTraverser::ExpandNodes(const BvhNode* nodes, const RayStream& stream) {
  // Pop entries, and keep those that are still in range.
  std::array<uint32_t, kMaxEntriesPerStep> ray_indices;
  std::array<int32_t, kMaxEntriesPerStep> node_indices;
  size_t count = 0;
  const size_t end = node_stack_.size;
  node_stack_.size -= std::min(end, kMaxEntriesPerStep);
  for (size_t i = node_stack_.size; i < end; ++i) {
    const uint32_t ray_index = ray_indices[count] = node_stack_.ray_indices[i];
    node_indices[count] = node_stack_.GetChild(i).GetNodeIndex();
    count += node_stack_.t_near[i] <= GetRayValue(stream.t_max, ray_index) ? 1 : 0;
  }

  hit_children_.ReserveAdditional(count * kBvhWidth);
  StackWriter writer = hit_children_.GetWriter();
  for (size_t i = 0; i < count; ++i) {
    const uint32_t ray_index = ray_indices[i];
    const BvhNode& node = nodes[node_indices[i]];
    BroadcastRay ray(stream.packets[ray_index / kSimdWidth],
                     static_cast<int>(ray_index % kSimdWidth));
    const VFloat t_max = GetRayValue(stream.t_max, ray_index);
    const NodeRef skipped_leaf =
        NodeRef::FromLeafIndex(GetRayValue(stream.skipped_primitives, ray_index));
#pragma GCC unroll 4
    for (int slot = 0; slot < kBvhWidth; slot += kSimdWidth) {
      Interval interval = ray.IntersectChildren(node, slot).Intersect({0, t_max});
      VNodeRef children = VNodeRef::LoadChildren(node, slot);
      const VMask is_hit = interval.IsNonEmpty() & (children.bits != skipped_leaf.bits);
      writer.Append(is_hit.CountTrue(), static_cast<int32_t>(ray_index),
                    children.bits.Compress(is_hit), interval.t_enter.Compress(is_hit));
    }
  }
  hit_children_.size = writer.size;
}

SIMD_INLINE void SingleRayTraverser::PartitionChildren() {
  const size_t count = std::exchange(hit_children_.size, 0);
  node_stack_.ReserveAdditional(count + kSimdWidth);
  leaf_stack_.ReserveAdditional(count + kSimdWidth);
  StackWriter node_writer = node_stack_.GetWriter();
  StackWriter leaf_writer = leaf_stack_.GetWriter();
  for (size_t i = 0; i < count; i += kSimdWidth) {
    const VMask is_valid = VInt::Iota() < static_cast<int32_t>(count - i);
    const VInt ray_indices = VInt::Load(&hit_children_.ray_indices[i]);
    const VFloat t_near = VFloat::Load(&hit_children_.t_near[i]);
    VNodeRef children = {VInt::Load(&hit_children_.child_bits[i])};
    const VMask is_inner = is_valid & children.IsInner();
    const VMask is_leaf = is_valid & children.IsLeaf();
    node_writer.Push(is_inner, ray_indices, children, t_near);
    leaf_writer.Push(is_leaf, ray_indices, children, t_near);
  }
  node_stack_.size = node_writer.size;
  leaf_stack_.size = leaf_writer.size;
}

// A counting sort by a hash of the leaf, into `hit_children_`, which is empty.
void SingleRayTraverser::SortQueuedLeaves() {
  constexpr int kBucketBits = 6;
  const auto get_bucket = [&](size_t index) {
    return static_cast<uint32_t>(leaf_stack_.child_bits[index]) * 0x9E3779B1U >> (32 - kBucketBits);
  };
  const size_t count = std::exchange(leaf_stack_.size, 0);
  std::array<uint32_t, 1 << kBucketBits> offsets = {};
  for (size_t index = 0; index < count; ++index) ++offsets[get_bucket(index)];
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), 0U);
  const StackWriter sorted = hit_children_.GetWriter();
  for (size_t index = 0; index < count; ++index) {
    const uint32_t position = offsets[get_bucket(index)]++;
    sorted.ray_indices[position] = leaf_stack_.ray_indices[index];
    sorted.child_bits[position] = leaf_stack_.child_bits[index];
    sorted.t_near[position] = leaf_stack_.t_near[index];
  }
  std::swap(leaf_stack_, hit_children_);
  leaf_stack_.size = count;
}

SIMD_INLINE void SingleRayTraverser::IntersectQueuedLeaves(const RayStream& stream,
                                                           LeafIntersector intersect_leaves) {
  const size_t end = std::exchange(leaf_stack_.size, 0);
  for (size_t next = 0; next < end;) {
    BitSet32 in_range;
    for (int i = 0; i < BitSet32::kCapacity && next < end; ++i, ++next) {
      const int32_t ray_index = leaf_stack_.ray_indices[next];
      const float t_near = leaf_stack_.t_near[next];
      candidates_[i].Set(t_near, VInt::Iota() == (ray_index & (kSimdWidth - 1)),
                         ray_index / kSimdWidth, leaf_stack_.GetChild(next).GetLeafIndex());
      in_range.InsertIf(t_near <= GetRayValue(stream.t_max, ray_index), i);
    }
    intersect_leaves(candidates_, in_range);
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
