// The children of one node that a traversal has yet to visit, in distance order or in none.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

#include "worker/kernel/cpu/bvh/node_intersector.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// A priority queue that does not branch. Each key is the bits of a child's entry distance, with its
// slot in the low ones, so the least integer is the nearest child.
class alignas(64) SortedChildSet {
 public:
  // Holds the children of `node` that `frustum` may enter between `t_min`, which is not negative,
  // and `t_max`. Returns their number.
  SIMD_INLINE int Assign(const BvhNode& node, const Frustum& frustum, float t_min, float t_max) {
    int count = 0;
    for (int slot = 0; slot < kBvhWidth; slot += kSimdWidth) {
      Interval interval = frustum.IntersectChildren(node, slot, {t_min, t_max});
      const VMask is_hit = interval.IsNonEmpty();
      const VInt keys =
          (BitCast<int32_t>(interval.t_enter) & (kEmptyKey - kSlotMask)) | (VInt::Iota() + slot);
      Select(is_hit, keys, kEmptyKey).Store(&keys_[slot]);
      count += is_hit.CountTrue();
    }
    nearest_slot_ = ExtractMin();
    return count;
  }

  // Removes the nearest child, and returns its slot. The set must not be empty.
  SIMD_INLINE int Pop() { return std::exchange(nearest_slot_, ExtractMin()); }

 private:
  SIMD_INLINE int ExtractMin() {
    VInt min_key = VInt::Load(keys_.data());
    for (int slot = kSimdWidth; slot < kBvhWidth; slot += kSimdWidth)
      min_key = Min(min_key, VInt::Load(&keys_[slot]));
    min_key = BroadcastMin(min_key);
    for (int slot = 0; slot < kBvhWidth; slot += kSimdWidth) {
      const VInt keys = VInt::Load(&keys_[slot]);
      Select(keys == min_key, VInt(kEmptyKey), keys).Store(&keys_[slot]);
    }
    return min_key.GetFirstLane() & kSlotMask;
  }

  static constexpr int32_t kEmptyKey = std::numeric_limits<int32_t>::max();
  static constexpr int32_t kSlotMask = kBvhWidth - 1;

  std::array<int32_t, kBvhWidth> keys_;
  // Extracted one step ahead, so that it is ready when a mispredicted branch restarts the loop.
  int nearest_slot_;
};

class UnsortedChildSet {
 public:
  // Holds the children of `node` that overlap `box`, and returns their number.
  SIMD_INLINE int Assign(const BvhNode& node, const Aabb& box) {
    slot_bits_ = 0;
    for (int slot = 0; slot < kBvhWidth; slot += kSimdWidth) {
      slot_bits_ |= OverlapsAabb(VAabb::LoadChildren(node, slot), VAabb::Broadcast(box)).ToBits()
                    << slot;
    }
    return std::popcount(slot_bits_);
  }

  SIMD_INLINE int Pop() {
    const int slot = std::countr_zero(slot_bits_);
    slot_bits_ &= slot_bits_ - 1;
    return slot;
  }

 private:
  uint32_t slot_bits_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
