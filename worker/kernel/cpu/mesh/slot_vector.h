// A value for each of the eight slots of a mesh BVH's node or leaf, whatever the target's vector
// width is: one vector of 256 bits, or two of 128.
#pragma once

#include <cstdint>

#include "worker/kernel/base.h"
#include "worker/kernel/geometry/triangle_scene.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

using SlotFloatTag = hn::CappedTag<float, kMeshBvhWidth>;
using SlotIntTag = hn::CappedTag<int32_t, kMeshBvhWidth>;
using SlotFloats = hn::Vec<SlotFloatTag>;
using SlotInts = hn::Vec<SlotIntTag>;

inline constexpr int kSlotsPerVector = hn::MaxLanes(SlotFloatTag());
inline constexpr int kSlotVectorCount = kMeshBvhWidth / kSlotsPerVector;
static_assert(kMeshBvhWidth == 8 && kMaxLeafTriangles == 8 && kSlotVectorCount <= 2);

struct SlotKeys {
  SlotInts vectors[kSlotVectorCount];  // NOLINT(modernize-avoid-c-arrays): keeps the alignment
};

SIMD_INLINE SlotFloats BroadcastToSlots(float value) { return hn::Set(SlotFloatTag(), value); }
SIMD_INLINE SlotInts BroadcastToSlots(int32_t value) { return hn::Set(SlotIntTag(), value); }
SIMD_INLINE SlotFloats LoadSlots(const float* source) { return hn::LoadU(SlotFloatTag(), source); }
SIMD_INLINE SlotInts LoadSlots(const int32_t* source) { return hn::LoadU(SlotIntTag(), source); }
SIMD_INLINE SlotInts GetBits(SlotFloats x) { return hn::BitCast(SlotIntTag(), x); }

// Returns the indices of the slots in vector `vector_index`.
SIMD_INLINE SlotInts GetSlotIndices(int vector_index) {
  static constexpr Array<int32_t, kMeshBvhWidth> kIndices = {0, 1, 2, 3, 4, 5, 6, 7};
  return LoadSlots(&kIndices[vector_index * kSlotsPerVector]);
}

template <typename Tag>
SIMD_INLINE uint32_t GetMaskBits(Tag tag, hn::Mask<Tag> mask) {
  Array<uint8_t, 8> bytes;
  hn::StoreMaskBits(tag, mask, bytes.data());
  return bytes[0];
}

// Returns the sort keys of the slots in vector `vector_index`: the bits of the distance at which a
// child is entered, with its slot in the low three, or −1 if it is missed.
SIMD_INLINE SlotInts MakeChildKeys(SlotInts t_near, hn::Mask<SlotIntTag> misses, int vector_index) {
  return hn::Or(
      hn::Or(hn::And(t_near, BroadcastToSlots(-kMeshBvhWidth)), GetSlotIndices(vector_index)),
      hn::VecFromMask(SlotIntTag(), misses));
}

// The stages of a sorting network. Each compares every lane of `keys` with that of `partners`, and
// leaves the greater key of each pair in its lower lane.
SIMD_INLINE SlotInts OrderAdjacentLanes(SlotInts keys) {
  const SlotInts partners = hn::Shuffle2301(keys);
  return hn::OddEven(hn::Min(keys, partners), hn::Max(keys, partners));
}

SIMD_INLINE SlotInts OrderAdjacentPairs(SlotInts keys, SlotInts partners) {
  const hn::Repartition<int64_t, SlotIntTag> pair_tag;
  return hn::BitCast(SlotIntTag(), hn::OddEven(hn::BitCast(pair_tag, hn::Min(keys, partners)),
                                               hn::BitCast(pair_tag, hn::Max(keys, partners))));
}

// Batcher's bitonic sort, which has no branches.
SIMD_INLINE void SortDescending(SlotKeys& keys) {
  for (SlotInts& vector : keys.vectors) {
    vector = OrderAdjacentLanes(vector);
    vector = OrderAdjacentLanes(OrderAdjacentPairs(vector, hn::Shuffle0123(vector)));
  }
  SlotInts& first = keys.vectors[0];
  SlotInts& last = keys.vectors[kSlotVectorCount - 1];
  // This reverses the lanes, with half the latency of one general permutation.
  const SlotInts partners = hn::Shuffle0123(
      kSlotVectorCount == 1 ? hn::ConcatLowerUpper(SlotIntTag(), last, last) : last);
  const SlotInts lesser = hn::Min(first, partners);
  first = hn::Max(first, partners);
  last = kSlotVectorCount == 1 ? hn::ConcatUpperLower(SlotIntTag(), lesser, first) : lesser;
  for (SlotInts& vector : keys.vectors)
    vector = OrderAdjacentLanes(OrderAdjacentPairs(vector, hn::Shuffle1032(vector)));
}

// Stores the `values` of the slots in `slot_bits` consecutively. It may write all eight elements.
SIMD_INLINE void CompressSlots(const int32_t* values, uint32_t slot_bits, int32_t* destination) {
  alignas(64) static constexpr auto kSlots = MakeCompressTable<kMeshBvhWidth, 1>();
  const uint8_t* const slots = kSlots[slot_bits].data();
  if constexpr (kSlotVectorCount == 1) {
    const SlotInts indices =
        hn::PromoteTo(SlotIntTag(), hn::LoadU(hn::Rebind<uint8_t, SlotIntTag>(), slots));
    hn::StoreU(hn::TableLookupLanes(LoadSlots(values), hn::IndicesFromVec(SlotIntTag(), indices)),
               SlotIntTag(), destination);
  } else {
    for (int index = 0; index < kMeshBvhWidth; ++index) destination[index] = values[slots[index]];
  }
}

// Stores the eight `keys`, and for each the element of `values` that its low three bits select.
SIMD_INLINE void StoreKeysAndValues(const SlotKeys& keys, const int32_t* values,
                                    int32_t* key_destination, int32_t* value_destination) {
  for (int vector = 0; vector < kSlotVectorCount; ++vector)
    hn::StoreU(keys.vectors[vector], SlotIntTag(), key_destination + vector * kSlotsPerVector);
  if constexpr (kSlotVectorCount == 1) {
    const SlotInts slots = hn::And(keys.vectors[0], BroadcastToSlots(kMeshBvhWidth - 1));
    hn::StoreU(hn::TableLookupLanes(LoadSlots(values), hn::IndicesFromVec(SlotIntTag(), slots)),
               SlotIntTag(), value_destination);
  } else {
    for (int index = 0; index < kMeshBvhWidth; ++index)
      value_destination[index] = values[key_destination[index] & (kMeshBvhWidth - 1)];
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
