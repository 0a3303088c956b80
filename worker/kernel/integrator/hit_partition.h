// Moves the rays that hit a surface to the front of their queues. After a bounce, hits and misses
// are mixed at random, so every vector would otherwise run the code for both with idle lanes.
#pragma once

#include <cstdint>

#include "worker/kernel/hit_queue.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// A permutation that exchanges each miss in the front part of a queue with a hit in the back part.
class HitPartition {
 public:
  // Finds the exchanges for the first `ray_count` of `hits`. Returns whether there are any.
  bool FindExchanges(const HitQueue& hits, int ray_count) {
    int hit_count = 0;
    int miss_count = 0;
    for (int index = 0; index < ray_count; index += kSimdWidth) {
      const VMask is_hit = hits.GetHitMask(index);
      hit_indices_.CompressStore(hit_count, is_hit, VInt::Iota() + index);
      miss_indices_.CompressStore(miss_count, ~is_hit, VInt::Iota() + index);
      hit_count += is_hit.CountTrue();
      miss_count += kSimdWidth - is_hit.CountTrue();
    }
    exchange_count_ = 0;
    while (exchange_count_ < miss_count && miss_indices_.values[exchange_count_] < hit_count)
      ++exchange_count_;
    first_moved_hit_ = hit_count - exchange_count_;
    return exchange_count_ > 0;
  }

  // Applies the permutation to each of `arrays`.
  template <typename... Arrays>
  SIMD_INLINE void operator()(Arrays&... arrays) const {
    for (int exchange = 0; exchange < exchange_count_; ++exchange) {
      const int32_t miss_index = miss_indices_.values[exchange];
      const int32_t hit_index = hit_indices_.values[first_moved_hit_ + exchange];
      (arrays.Exchange(miss_index, hit_index), ...);
    }
  }

 private:
  SoaArray<int32_t> hit_indices_;
  SoaArray<int32_t> miss_indices_;
  int exchange_count_ = 0;
  int first_moved_hit_ = 0;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
