// SIMD vectors behind operators, so that vector code reads like the formula. Scalars convert to
// vectors implicitly. Every operation gives the same bits on every back end and target: nothing is
// fused or approximate.
//
// Vector code goes between SIMD_BEGIN_TARGET() and SIMD_END_TARGET(), in a namespace that ends in
// SIMD_NAMESPACE. Its functions are SIMD_INLINE or defined in a source file, and its lambdas are
// marked SIMD_LAMBDA. cmake/ compiles it once for each instruction set, with the Highway back end.
// All other code sees the scalar back end, which has one lane.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#ifdef TESSERA_SIMD_HIGHWAY
#include "common/simd/simd_highway-inl.h"
#else
#include "common/simd/simd_scalar.h"
#endif

SIMD_BEGIN_TARGET();
namespace tessera::simd::SIMD_NAMESPACE {

using VFloat = SimdVector<float>;
using VInt = SimdVector<int32_t>;
using VMask = VFloat::Mask;
using VDouble = SimdVector<double>;
using VInt64 = SimdVector<int64_t>;
using VMask64 = VDouble::Mask;

inline constexpr int kSimdWidth = VFloat::kLaneCount;

// The signed integer as wide as `Real`.
template <typename Real>
using SignedInteger = std::conditional_t<sizeof(Real) == sizeof(int32_t), int32_t, int64_t>;

// Returns `low` where `x` is NaN.
template <typename T>
SIMD_INLINE SimdVector<T> Clamp(SimdVector<T> x, NonDeduced<T> low, NonDeduced<T> high) {
  return Min(Max(x, low), high);
}

template <typename T>
SIMD_INLINE SimdVector<T> Lerp(SimdVector<T> from, SimdVector<T> to, SimdVector<T> weight) {
  return from + (to - from) * weight;
}

template <typename T>
SIMD_INLINE SimdVector<T> Truncate(SimdVector<T> x) {
  return CopySign(Floor(Abs(x)), x);
}

// Returns one lane of `x`, which should already be in memory.
template <typename T>
SIMD_INLINE T ExtractLane(const SimdVector<T>& x, int lane) {
  T value;
  std::memcpy(&value, reinterpret_cast<const char*>(&x) + lane * sizeof(T), sizeof(T));
  return value;
}

// Return the minimum or maximum of `x` over `lanes`, none of which may be NaN.
SIMD_INLINE float ReduceMin(VMask lanes, VFloat x) {
  return ReduceMin(Select(lanes, x, std::numeric_limits<float>::infinity()));
}

SIMD_INLINE float ReduceMax(VMask lanes, VFloat x) {
  return ReduceMax(Select(lanes, x, -std::numeric_limits<float>::infinity()));
}

// Iterates over the distinct values in the active lanes of a vector, as ISPC's foreach_unique does.
// `values` must outlive the iterator.
//
//   for (UniqueValueIterator each(indices, lanes); each.Next();) Shade(each.value, each.lanes);
class UniqueValueIterator {
 public:
  SIMD_INLINE UniqueValueIterator(const VInt& values, VMask active_lanes)
      : values_(values), active_lanes_(active_lanes), remaining_lane_bits_(active_lanes.ToBits()) {}

  SIMD_INLINE bool Next() {
    if (remaining_lane_bits_ == 0) return false;
    value = ExtractLane(values_, std::countr_zero(remaining_lane_bits_));
    lanes = active_lanes_ & (values_ == value);
    remaining_lane_bits_ &= ~lanes.ToBits();
    return true;
  }

  int32_t value = 0;
  VMask lanes = VMask::None();  // the active lanes that hold `value`

 private:
  const VInt& values_;
  VMask active_lanes_;
  uint32_t remaining_lane_bits_;
};

}  // namespace tessera::simd::SIMD_NAMESPACE
SIMD_END_TARGET();
