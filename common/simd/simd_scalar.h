// The one-lane back end of simd-inl.h, in plain C++. It defines what each operation means;
// simd_highway-inl.h gives the same bits in every lane.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "common/base/array.h"

// A GPU thread's queues have another size, so its code needs a namespace of its own.
#ifdef TESSERA_GPU_THREAD
#define SIMD_NAMESPACE gpu_thread
#else
#define SIMD_NAMESPACE scalar
#endif
#define SIMD_INLINE inline __attribute__((always_inline))
#define SIMD_LAMBDA
#define SIMD_BEGIN_TARGET() static_assert(true)
#define SIMD_END_TARGET() static_assert(true)

namespace tessera::simd::SIMD_NAMESPACE {

// A truth value for each lane.
struct SimdMask {
  // Selects the lanes below `count`.
  static SIMD_INLINE SimdMask FirstN(size_t count) { return {count > 0}; }
  static SIMD_INLINE SimdMask None() { return {false}; }

  SIMD_INLINE SimdMask operator&(SimdMask other) const { return {raw && other.raw}; }
  SIMD_INLINE SimdMask operator|(SimdMask other) const { return {raw || other.raw}; }
  SIMD_INLINE SimdMask operator^(SimdMask other) const { return {raw != other.raw}; }
  SIMD_INLINE SimdMask operator~() const { return {!raw}; }
  SIMD_INLINE void operator&=(SimdMask other) { *this = *this & other; }
  SIMD_INLINE void operator|=(SimdMask other) { *this = *this | other; }

  SIMD_INLINE bool Any() const { return raw; }
  SIMD_INLINE bool All() const { return raw; }
  SIMD_INLINE int CountTrue() const { return raw ? 1 : 0; }
  // Lane 0 is the lowest bit.
  SIMD_INLINE uint32_t ToBits() const { return raw ? 1 : 0; }

  bool raw;
};

// Integer arithmetic wraps.
template <typename T>
struct SimdVector {
  using Mask = SimdMask;
  static constexpr int kLaneCount = 1;

  SimdVector() = default;
  SIMD_INLINE SimdVector(T value) : raw(value) {}  // NOLINT(google-explicit-constructor)
  template <typename Narrow>
    requires(sizeof(Narrow) < sizeof(T))
  SIMD_INLINE explicit SimdVector(SimdVector<Narrow> narrow) : raw(narrow.raw) {}

  static SIMD_INLINE SimdVector Load(const T* source) { return *source; }
  // Returns each lane's index.
  static SIMD_INLINE SimdVector Iota() { return T{0}; }

  SIMD_INLINE void Store(T* destination) const { *destination = raw; }
  // Moves the selected lanes to the front, in order. The other lanes are unspecified.
  SIMD_INLINE SimdVector Compress(Mask /*selected*/) const { return *this; }
  // Writes a full vector.
  SIMD_INLINE void CompressStore(Mask /*selected*/, T* destination) const { Store(destination); }
  SIMD_INLINE Array<T, kLaneCount> ToArray() const { return {raw}; }
  SIMD_INLINE T GetFirstLane() const { return raw; }

  SIMD_INLINE SimdVector operator-() const { return static_cast<T>(-ToWrapping()); }
  SIMD_INLINE SimdVector operator+(SimdVector b) const {
    return static_cast<T>(ToWrapping() + b.ToWrapping());
  }
  SIMD_INLINE SimdVector operator-(SimdVector b) const {
    return static_cast<T>(ToWrapping() - b.ToWrapping());
  }
  SIMD_INLINE SimdVector operator*(SimdVector b) const {
    return static_cast<T>(ToWrapping() * b.ToWrapping());
  }
  SIMD_INLINE SimdVector operator/(SimdVector b) const { return raw / b.raw; }
  SIMD_INLINE SimdVector operator&(SimdVector b) const { return raw & b.raw; }
  SIMD_INLINE SimdVector operator|(SimdVector b) const { return raw | b.raw; }
  SIMD_INLINE SimdVector operator^(SimdVector b) const { return raw ^ b.raw; }
  SIMD_INLINE SimdVector operator<<(int bit_count) const { return raw << bit_count; }
  SIMD_INLINE SimdVector operator>>(int bit_count) const { return raw >> bit_count; }

  SIMD_INLINE Mask operator==(SimdVector b) const { return {raw == b.raw}; }
  SIMD_INLINE Mask operator!=(SimdVector b) const { return {raw != b.raw}; }
  SIMD_INLINE Mask operator<(SimdVector b) const { return {raw < b.raw}; }
  SIMD_INLINE Mask operator>(SimdVector b) const { return {raw > b.raw}; }
  SIMD_INLINE Mask operator<=(SimdVector b) const { return {raw <= b.raw}; }
  SIMD_INLINE Mask operator>=(SimdVector b) const { return {raw >= b.raw}; }

  SIMD_INLINE auto ToWrapping() const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::make_unsigned_t<T>>(raw);
    } else {
      return raw;
    }
  }

  T raw;
};

// A parameter of this type takes a scalar too.
template <typename T>
using NonDeduced = std::type_identity_t<SimdVector<T>>;

template <typename T>
SIMD_INLINE SimdVector<T> Select(SimdMask mask, SimdVector<T> if_true, NonDeduced<T> if_false) {
  return mask.raw ? if_true : if_false;
}

template <typename T>
SIMD_INLINE SimdVector<T> SelectOrZero(SimdMask mask, SimdVector<T> if_true) {
  return Select(mask, if_true, 0);
}

// Min and Max return `b` if either operand is NaN.
template <typename T>
SIMD_INLINE SimdVector<T> Min(SimdVector<T> a, NonDeduced<T> b) {
  return Select(a < b, a, b);
}

template <typename T>
SIMD_INLINE SimdVector<T> Max(SimdVector<T> a, NonDeduced<T> b) {
  return Select(a > b, a, b);
}

template <typename T>
SIMD_INLINE SimdVector<T> Abs(SimdVector<T> x) {
  return std::abs(x.raw);
}

template <typename T>
SIMD_INLINE SimdVector<T> CopySign(SimdVector<T> magnitude, SimdVector<T> sign) {
  return std::copysign(magnitude.raw, sign.raw);
}

template <typename T>
SIMD_INLINE SimdVector<T> Sqrt(SimdVector<T> x) {
  return std::sqrt(x.raw);
}

template <typename T>
SIMD_INLINE SimdVector<T> Floor(SimdVector<T> x) {
  return std::floor(x.raw);
}

// Converts between a real and an integer of the same width, truncating. The value must fit.
template <typename To, typename From>
SIMD_INLINE SimdVector<To> Convert(SimdVector<From> x) {
  return static_cast<To>(x.raw);
}

template <typename To, typename From>
SIMD_INLINE SimdVector<To> BitCast(SimdVector<From> x) {
  return std::bit_cast<To>(x.raw);
}

// Shifts zeros in, where `>>` shifts the sign in.
SIMD_INLINE SimdVector<int32_t> ShiftRightLogical(SimdVector<int32_t> x, int bit_count) {
  return static_cast<int32_t>(x.ToWrapping() >> bit_count);
}

// Returns `table[index]`, for a `T` of 32 bits. Every lane's index must be valid.
template <typename T>
SIMD_INLINE SimdVector<T> Gather(const T* table, SimdVector<int32_t> index) {
  return table[index.raw];
}

// Returns `table[index]`, where `index` is truncated and must be below 2^31.
SIMD_INLINE SimdVector<double> GatherFloats(const float* table, SimdVector<double> index) {
  return table[static_cast<int32_t>(index.raw)];
}

// Returns the minimum of all lanes, in every lane.
SIMD_INLINE SimdVector<int32_t> BroadcastMin(SimdVector<int32_t> x) { return x; }

// Return the minimum or maximum of all lanes, none of which may be NaN.
SIMD_INLINE float ReduceMin(SimdVector<float> x) { return x.raw; }
SIMD_INLINE float ReduceMax(SimdVector<float> x) { return x.raw; }

// A double for each lane of a float vector, with the float vector's mask type.
using WideDouble = SimdVector<double>;

SIMD_INLINE SimdVector<float> RoundToFloat(WideDouble x) { return static_cast<float>(x.raw); }

}  // namespace tessera::simd::SIMD_NAMESPACE
