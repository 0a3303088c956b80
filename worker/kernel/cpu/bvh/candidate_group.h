// After a bounce, each leaf candidate has one ray. This packs the rays of consecutive candidates of
// one leaf into a packet, so that a slow leaf, such as a CSG term, is tested once for all of them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "worker/kernel/cpu/bvh/leaf_candidate.h"
#include "worker/kernel/cpu/hit.h"
#include "worker/kernel/geometry/surface_attributes.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

class CandidateGroup {
 public:
  // Whether the candidate at `index` has one ray, and so has the next, of the same leaf.
  static SIMD_INLINE bool CanStartAt(const LeafCandidates& candidates, int index, BitSet32 later) {
    return kSimdWidth > 1 && !later.empty() && candidates[index].lanes.CountTrue() == 1 &&
           CanJoin(candidates[*later], candidates[index].leaf_index);
  }

  // Takes the candidate at `index`, and removes from `later` those that join it.
  SIMD_INLINE CandidateGroup(const LeafCandidates& candidates, int index, BitSet32& later) {
    const int32_t leaf_index = candidates[index].leaf_index;
    while (true) {
      const LeafCandidate& candidate = candidates[index];
      const VMask is_unset = ~VMask::FirstN(size_);
      packets_ = Select(is_unset, VInt(candidate.packet_index), packets_);
      source_lanes_ =
          Select(is_unset, VInt(std::countr_zero(candidate.lanes.ToBits())), source_lanes_);
      indices_ = Select(is_unset, VInt(index), indices_);
      if (++size_ == kSimdWidth || later.empty() || !CanJoin(candidates[*later], leaf_index)) break;
      index = later.PopLowest();
    }
  }

  // The other lanes repeat the last ray.
  SIMD_INLINE VMask lanes() const { return VMask::FirstN(size_); }

  SIMD_INLINE RayPacket GatherRays(const RayStream& stream) const {
    const auto gather = [&](const VFloat& field)
                            SIMD_LAMBDA { return GatherField<RayPacket>(field, packets_); };
    const auto gather_vector = [&](const VFloat3& field) SIMD_LAMBDA {
      return VFloat3{gather(field.x), gather(field.y), gather(field.z)};
    };
    const RayPacket& first = stream.packets[0];
    return {gather_vector(first.origin), gather_vector(first.direction),
            gather_vector(first.inverse_direction), gather(first.origin_magnitude)};
  }
  SIMD_INLINE VFloat GatherMaxDistances(const RayStream& stream) const {
    return GatherField<VFloat>(stream.t_max[0], packets_);
  }
  SIMD_INLINE VFloat GatherNearDistances(const LeafCandidates& candidates) const {
    return GatherField<LeafCandidate>(candidates[0].t_near, indices_);
  }
  SIMD_INLINE VInt GatherValues(const SoaArray<int32_t>& values) const {
    return Gather(values.values.data(), packets_ * kSimdWidth + source_lanes_);
  }

  // Calls `report(candidate_index, hit, lane)` for each valid lane of `hits`, which must not be in
  // an instance. `hit` is that lane, moved to the candidate's own.
  template <typename Report>
  SIMD_INLINE void ScatterHits(const LeafCandidates& candidates, const Hit& hits,
                               const Report& report) const {
    for (const int lane : BitSet32(hits.is_valid.ToBits())) {
      const int index = ExtractLane(indices_, lane);
      report(index,
             Hit{ExtractLane(hits.distance, lane),
                 {ExtractLane(hits.id.primitive, lane), kInvalidIndex},
                 candidates[index].lanes},
             lane);
    }
  }

 private:
  static SIMD_INLINE bool CanJoin(const LeafCandidate& candidate, int32_t leaf_index) {
    return candidate.leaf_index == leaf_index && candidate.lanes.CountTrue() == 1;
  }

  // `field` is in the first element of an array of `Element`.
  template <typename Element>
  SIMD_INLINE VFloat GatherField(const VFloat& field, const VInt& element_indices) const {
    constexpr auto kStride = static_cast<int32_t>(sizeof(Element) / sizeof(float));
    return Gather(reinterpret_cast<const float*>(&field),
                  element_indices * kStride + source_lanes_);
  }

  int size_ = 0;
  VInt indices_ = 0;
  VInt packets_ = 0;
  VInt source_lanes_ = 0;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
