// What a traversal of a ray stream reports: batches of leaves whose boxes some lanes intersect.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <cstdint>

#include "common/base/bit_set32.h"
#include "worker/kernel/ray_stream.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// A packet with this many active lanes or fewer is traversed as single rays.
inline constexpr int kSingleRayThreshold = kSimdWidth == 1 ? 0 : 2;

// A GPU thread reports each leaf at once.
inline constexpr size_t kMaxLeafCandidates = kPixelsPerBlock == 1 ? 1 : BitSet32::kCapacity;

struct LeafCandidate {
  // Assigning a whole struct would go through the stack, and stall store forwarding.
  SIMD_INLINE void Set(VFloat new_t_near, VMask new_lanes, int32_t new_packet_index,
                       int32_t new_leaf_index) {
    t_near = new_t_near;
    lanes = new_lanes;
    packet_index = new_packet_index;
    leaf_index = new_leaf_index;
  }

  VFloat t_near;  // where each lane enters the leaf's box
  VMask lanes;
  int32_t packet_index;
  int32_t leaf_index;
};

using LeafCandidates = std::array<LeafCandidate, kMaxLeafCandidates>;

// Gets the candidates and the set of the valid ones. It may shorten the stream's t_max.
using LeafIntersector = absl::FunctionRef<void(const LeafCandidates&, BitSet32)>;

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
