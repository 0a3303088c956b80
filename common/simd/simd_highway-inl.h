// The Highway back end of simd-inl.h. simd_scalar.h documents the operations.
#pragma once

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "common/base/array.h"

#define SIMD_NAMESPACE HWY_NAMESPACE
#define SIMD_INLINE HWY_INLINE
#define SIMD_LAMBDA HWY_ATTR
#define SIMD_BEGIN_TARGET() HWY_BEFORE_NAMESPACE()
#define SIMD_END_TARGET() HWY_AFTER_NAMESPACE()

SIMD_BEGIN_TARGET();
namespace tessera::simd::SIMD_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Reals and integers of one width share a mask type.
template <typename Real>
struct SimdMask {
  using Tag = hn::ScalableTag<Real>;

  static SIMD_INLINE SimdMask FirstN(size_t count) { return {hn::FirstN(Tag(), count)}; }
  static SIMD_INLINE SimdMask None() { return FirstN(0); }

  SIMD_INLINE SimdMask operator&(SimdMask other) const { return {hn::And(raw, other.raw)}; }
  SIMD_INLINE SimdMask operator|(SimdMask other) const { return {hn::Or(raw, other.raw)}; }
  SIMD_INLINE SimdMask operator^(SimdMask other) const { return {hn::Xor(raw, other.raw)}; }
  SIMD_INLINE SimdMask operator~() const { return {hn::Not(raw)}; }
  SIMD_INLINE void operator&=(SimdMask other) { *this = *this & other; }
  SIMD_INLINE void operator|=(SimdMask other) { *this = *this | other; }

  SIMD_INLINE bool Any() const { return !hn::AllFalse(Tag(), raw); }
  SIMD_INLINE bool All() const { return hn::AllTrue(Tag(), raw); }
  SIMD_INLINE int CountTrue() const { return static_cast<int>(hn::CountTrue(Tag(), raw)); }
  SIMD_INLINE uint32_t ToBits() const {
    Array<uint8_t, 8> bytes;
    const size_t byte_count = hn::StoreMaskBits(Tag(), raw, bytes.data());
    return byte_count == 1 ? bytes[0] : bytes[0] | bytes[1] << 8;
  }

  alignas(sizeof(hn::Mask<Tag>)) hn::Mask<Tag> raw;
};

// Returns, for each mask of `kLaneCount` bits, the indices of the selected lanes in ascending
// order. Each lane is addressed by `kIndicesPerLane` consecutive indices.
template <int kLaneCount, int kIndicesPerLane>
constexpr auto MakeCompressTable() {
  constexpr int kIndexCount = kLaneCount * kIndicesPerLane;
  Array<Array<uint8_t, kIndexCount>, 1 << kLaneCount> table{};
  for (int mask = 0; mask < 1 << kLaneCount; ++mask) {
    int selected_count = 0;
    for (int index = 0; index < kIndexCount; ++index) {
      if ((mask >> (index / kIndicesPerLane) & 1) != 0) table[mask][selected_count++] = index;
    }
  }
  return table;
}

template <typename T>
struct SimdVector {
  using Tag = hn::ScalableTag<T>;
  using Mask = SimdMask<hwy::MakeFloat<T>>;
  static constexpr int kLaneCount = hn::MaxLanes(Tag());

  SimdVector() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  SIMD_INLINE SimdVector(T value) : raw(hn::Set(Tag(), value)) {}
  SIMD_INLINE SimdVector(hn::Vec<Tag> vector) : raw(vector) {}
  // NOLINTEND(google-explicit-constructor)

  static SIMD_INLINE SimdVector Load(const T* source) { return hn::LoadU(Tag(), source); }
  static SIMD_INLINE SimdVector Iota() {
    static constexpr Array<T, 16> kIota = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return Load(kIota.data());
  }

  SIMD_INLINE void Store(T* destination) const { hn::StoreU(raw, Tag(), destination); }
  // Below AVX-512, Highway 1.0.3 uses a table that is not static, which GCC copies to the stack at
  // every call. That makes a reflective scene take 2.5 times as long.
  SIMD_INLINE SimdVector Compress(Mask selected) const {
    static_assert(sizeof(T) == sizeof(int32_t));
#if HWY_TARGET == HWY_AVX3
    return hn::Compress(raw, hn::RebindMask(Tag(), selected.raw));
#elif HWY_TARGET == HWY_AVX2
    alignas(64) static constexpr auto kLaneIndices = MakeCompressTable<kLaneCount, 1>();
    const auto indices =
        hn::LoadU(hn::Rebind<uint8_t, Tag>(), kLaneIndices[selected.ToBits()].data());
    return hn::TableLookupLanes(
        raw, hn::IndicesFromVec(Tag(), hn::PromoteTo(hn::RebindToSigned<Tag>(), indices)));
#else
    alignas(64) static constexpr auto kByteIndices = MakeCompressTable<kLaneCount, sizeof(T)>();
    const hn::Repartition<uint8_t, Tag> byte_tag;
    const auto indices = hn::Load(byte_tag, kByteIndices[selected.ToBits()].data());
    return hn::BitCast(Tag(), hn::TableLookupBytes(hn::BitCast(byte_tag, raw), indices));
#endif
  }
  SIMD_INLINE void CompressStore(Mask selected, T* destination) const {
    Compress(selected).Store(destination);
  }
  SIMD_INLINE Array<T, kLaneCount> ToArray() const {
    Array<T, kLaneCount> values;
    Store(values.data());
    return values;
  }
  SIMD_INLINE T GetFirstLane() const { return hn::GetLane(raw); }

  SIMD_INLINE SimdVector operator-() const { return hn::Neg(raw); }
  SIMD_INLINE SimdVector operator+(SimdVector b) const { return raw + b.raw; }
  SIMD_INLINE SimdVector operator-(SimdVector b) const { return raw - b.raw; }
  SIMD_INLINE SimdVector operator*(SimdVector b) const { return raw * b.raw; }
  SIMD_INLINE SimdVector operator/(SimdVector b) const { return raw / b.raw; }
  SIMD_INLINE SimdVector operator&(SimdVector b) const { return hn::And(raw, b.raw); }
  SIMD_INLINE SimdVector operator|(SimdVector b) const { return hn::Or(raw, b.raw); }
  SIMD_INLINE SimdVector operator^(SimdVector b) const { return hn::Xor(raw, b.raw); }
  SIMD_INLINE SimdVector operator<<(int bit_count) const {
    return hn::ShiftLeftSame(raw, bit_count);
  }
  SIMD_INLINE SimdVector operator>>(int bit_count) const {
    return hn::ShiftRightSame(raw, bit_count);
  }

  SIMD_INLINE Mask operator==(SimdVector b) const { return ToMask(raw == b.raw); }
  SIMD_INLINE Mask operator!=(SimdVector b) const { return ~ToMask(raw == b.raw); }
  SIMD_INLINE Mask operator<(SimdVector b) const { return ToMask(raw < b.raw); }
  SIMD_INLINE Mask operator>(SimdVector b) const { return b < *this; }
  SIMD_INLINE Mask operator<=(SimdVector b) const { return ToMask(raw <= b.raw); }
  SIMD_INLINE Mask operator>=(SimdVector b) const { return b <= *this; }

  static SIMD_INLINE Mask ToMask(hn::Mask<Tag> mask) {
    return {hn::RebindMask(typename Mask::Tag(), mask)};
  }

  // GCC would assume an alignment of 16 in code that is not for this target, such as allocators.
  alignas(sizeof(hn::Vec<Tag>)) hn::Vec<Tag> raw;
};

template <typename T>
using NonDeduced = std::type_identity_t<SimdVector<T>>;

template <typename T>
SIMD_INLINE SimdVector<T> Select(typename SimdVector<T>::Mask mask, SimdVector<T> if_true,
                                 NonDeduced<T> if_false) {
  return hn::IfThenElse(hn::RebindMask(hn::ScalableTag<T>(), mask.raw), if_true.raw, if_false.raw);
}

template <typename T>
SIMD_INLINE SimdVector<T> SelectOrZero(typename SimdVector<T>::Mask mask, SimdVector<T> if_true) {
  return hn::IfThenElseZero(hn::RebindMask(hn::ScalableTag<T>(), mask.raw), if_true.raw);
}

// Returning `b` for NaN is what the x86 instructions do, but not the Arm ones.
template <typename T>
SIMD_INLINE SimdVector<T> Min(SimdVector<T> a, NonDeduced<T> b) {
  if constexpr (HWY_ARCH_X86) return hn::Min(a.raw, b.raw);
  return Select(a < b, a, b);
}

template <typename T>
SIMD_INLINE SimdVector<T> Max(SimdVector<T> a, NonDeduced<T> b) {
  if constexpr (HWY_ARCH_X86) return hn::Max(a.raw, b.raw);
  return Select(a > b, a, b);
}

template <typename T>
SIMD_INLINE SimdVector<T> Abs(SimdVector<T> x) {
  return hn::Abs(x.raw);
}

template <typename T>
SIMD_INLINE SimdVector<T> CopySign(SimdVector<T> magnitude, SimdVector<T> sign) {
  return hn::CopySign(magnitude.raw, sign.raw);
}

template <typename T>
SIMD_INLINE SimdVector<T> Sqrt(SimdVector<T> x) {
  return hn::Sqrt(x.raw);
}

template <typename T>
SIMD_INLINE SimdVector<T> Floor(SimdVector<T> x) {
  return hn::Floor(x.raw);
}

template <typename To, typename From>
SIMD_INLINE SimdVector<To> Convert(SimdVector<From> x) {
  return hn::ConvertTo(hn::ScalableTag<To>(), x.raw);
}

template <typename To, typename From>
SIMD_INLINE SimdVector<To> BitCast(SimdVector<From> x) {
  return hn::BitCast(hn::ScalableTag<To>(), x.raw);
}

SIMD_INLINE SimdVector<int32_t> ShiftRightLogical(SimdVector<int32_t> x, int bit_count) {
  return hn::BitCast(
      hn::ScalableTag<int32_t>(),
      hn::ShiftRightSame(hn::BitCast(hn::ScalableTag<uint32_t>(), x.raw), bit_count));
}

template <typename T>
SIMD_INLINE SimdVector<T> Gather(const T* table, SimdVector<int32_t> index) {
  return hn::GatherIndex(hn::ScalableTag<T>(), table, index.raw);
}

SIMD_INLINE SimdVector<double> GatherFloats(const float* table, SimdVector<double> index) {
  const hn::ScalableTag<double> tag;
  const auto narrow_index = hn::DemoteTo(hn::Rebind<int32_t, decltype(tag)>(), index.raw);
  return hn::PromoteTo(tag,
                       hn::GatherIndex(hn::Rebind<float, decltype(tag)>(), table, narrow_index));
}

SIMD_INLINE SimdVector<int32_t> BroadcastMin(SimdVector<int32_t> x) {
  return hn::MinOfLanes(hn::ScalableTag<int32_t>(), x.raw);
}

SIMD_INLINE float ReduceMin(SimdVector<float> x) {
  return hn::GetLane(hn::MinOfLanes(hn::ScalableTag<float>(), x.raw));
}

SIMD_INLINE float ReduceMax(SimdVector<float> x) {
  return hn::GetLane(hn::MaxOfLanes(hn::ScalableTag<float>(), x.raw));
}

struct WideDouble {
  using Half = SimdVector<double>;
  using Mask = SimdMask<float>;

  WideDouble() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  SIMD_INLINE WideDouble(double value) : lower(value), upper(value) {}
  SIMD_INLINE WideDouble(Half lower_lanes, Half upper_lanes)
      : lower(lower_lanes), upper(upper_lanes) {}
  SIMD_INLINE explicit WideDouble(SimdVector<float> value)
      : lower(hn::PromoteTo(Half::Tag(), hn::LowerHalf(value.raw))),
        upper(hn::PromoteTo(Half::Tag(), hn::UpperHalf(hn::Half<Mask::Tag>(), value.raw))) {}

  SIMD_INLINE WideDouble operator-() const { return {-lower, -upper}; }
  SIMD_INLINE WideDouble operator+(WideDouble b) const {
    return {lower + b.lower, upper + b.upper};
  }
  SIMD_INLINE WideDouble operator-(WideDouble b) const {
    return {lower - b.lower, upper - b.upper};
  }
  SIMD_INLINE WideDouble operator*(WideDouble b) const {
    return {lower * b.lower, upper * b.upper};
  }
  SIMD_INLINE WideDouble operator/(WideDouble b) const {
    return {lower / b.lower, upper / b.upper};
  }

  SIMD_INLINE Mask operator==(WideDouble b) const {
    return JoinMasks(lower == b.lower, upper == b.upper);
  }
  SIMD_INLINE Mask operator<(WideDouble b) const {
    return JoinMasks(lower < b.lower, upper < b.upper);
  }
  SIMD_INLINE Mask operator<=(WideDouble b) const {
    return JoinMasks(lower <= b.lower, upper <= b.upper);
  }
  SIMD_INLINE Mask operator>(WideDouble b) const { return b < *this; }
  SIMD_INLINE Mask operator>=(WideDouble b) const { return b <= *this; }

  static SIMD_INLINE Mask JoinMasks(Half::Mask lower_mask, Half::Mask upper_mask) {
    const auto to_vector = [](Half::Mask mask) SIMD_LAMBDA {
      return hn::BitCast(Mask::Tag(), hn::VecFromMask(Half::Tag(), mask.raw));
    };
    return {
        hn::MaskFromVec(hn::ConcatEven(Mask::Tag(), to_vector(upper_mask), to_vector(lower_mask)))};
  }

  Half lower;
  Half upper;
};

SIMD_INLINE WideDouble Select(WideDouble::Mask mask, WideDouble if_true, WideDouble if_false) {
  const hn::ScalableTag<int32_t> tag;
  const auto bits = hn::BitCast(tag, hn::VecFromMask(WideDouble::Mask::Tag(), mask.raw));
  const auto widen = [](auto half) SIMD_LAMBDA {
    return SimdVector<int64_t>::ToMask(
        hn::MaskFromVec(hn::PromoteTo(hn::ScalableTag<int64_t>(), half)));
  };
  return {
      Select(widen(hn::LowerHalf(bits)), if_true.lower, if_false.lower),
      Select(widen(hn::UpperHalf(hn::Half<decltype(tag)>(), bits)), if_true.upper, if_false.upper)};
}

SIMD_INLINE WideDouble Min(WideDouble a, WideDouble b) {
  return {Min(a.lower, b.lower), Min(a.upper, b.upper)};
}

SIMD_INLINE WideDouble Max(WideDouble a, WideDouble b) {
  return {Max(a.lower, b.lower), Max(a.upper, b.upper)};
}

SIMD_INLINE WideDouble CopySign(WideDouble magnitude, WideDouble sign) {
  return {CopySign(magnitude.lower, sign.lower), CopySign(magnitude.upper, sign.upper)};
}

SIMD_INLINE WideDouble Abs(WideDouble x) { return {Abs(x.lower), Abs(x.upper)}; }
SIMD_INLINE WideDouble Sqrt(WideDouble x) { return {Sqrt(x.lower), Sqrt(x.upper)}; }

SIMD_INLINE SimdVector<float> RoundToFloat(WideDouble x) {
  const hn::ScalableTag<float> tag;
  const hn::Half<decltype(tag)> half_tag;
  return hn::Combine(tag, hn::DemoteTo(half_tag, x.upper.raw), hn::DemoteTo(half_tag, x.lower.raw));
}

}  // namespace tessera::simd::SIMD_NAMESPACE
SIMD_END_TARGET();
