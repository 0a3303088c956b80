// A point, direction or color in each lane, in float or in double.
#pragma once

#include <concepts>

#include "common/base/array.h"
#include "common/simd/simd-inl.h"

SIMD_BEGIN_TARGET();
namespace tessera::simd::SIMD_NAMESPACE {

// `Real` is VFloat or WideDouble.
template <typename Real>
struct Vec3 {
  template <typename Scalar>
  static SIMD_INLINE Vec3 Broadcast(const Array<Scalar, 3>& value) {
    return {value[0], value[1], value[2]};
  }

  SIMD_INLINE Real operator[](int axis) const {
    if (axis == 0) return x;
    return axis == 1 ? y : z;
  }
  SIMD_INLINE Vec3 operator-() const { return {-x, -y, -z}; }
  SIMD_INLINE Vec3 operator+(const Vec3& b) const { return {x + b.x, y + b.y, z + b.z}; }
  SIMD_INLINE Vec3 operator-(const Vec3& b) const { return {x - b.x, y - b.y, z - b.z}; }
  SIMD_INLINE Vec3 operator*(const Vec3& b) const { return {x * b.x, y * b.y, z * b.z}; }
  SIMD_INLINE Vec3 operator*(Real k) const { return {x * k, y * k, z * k}; }

  Real x;
  Real y;
  Real z;
};

using VFloat3 = Vec3<VFloat>;

template <typename Real>
inline constexpr bool kIsDouble = std::same_as<Real, WideDouble>;

template <typename Real>
SIMD_INLINE Real Dot(const Vec3<Real>& a, const Vec3<Real>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <typename Real>
SIMD_INLINE Vec3<Real> Cross(const Vec3<Real>& a, const Vec3<Real>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <typename Real = VFloat>
SIMD_INLINE Vec3<Real> Normalize(const Vec3<Real>& a) {
  return a * (Real(1) / Sqrt(Dot(a, a)));
}

template <typename Real>
SIMD_INLINE Real MaxAbsComponent(const Vec3<Real>& a) {
  return Max(Max(Abs(a.x), Abs(a.y)), Abs(a.z));
}

template <typename Real>
SIMD_INLINE Vec3<Real> Select(VMask mask, const Vec3<Real>& if_true, const Vec3<Real>& if_false) {
  return {Select(mask, if_true.x, if_false.x), Select(mask, if_true.y, if_false.y),
          Select(mask, if_true.z, if_false.z)};
}

// Lets a template over `Real` round without knowing its precision.
SIMD_INLINE VFloat RoundToFloat(VFloat x) { return x; }

template <typename Real>
SIMD_INLINE VFloat3 RoundToFloat(const Vec3<Real>& a) {
  return {RoundToFloat(a.x), RoundToFloat(a.y), RoundToFloat(a.z)};
}

SIMD_INLINE Vec3<WideDouble> WidenToDouble(const VFloat3& a) {
  return {WideDouble(a.x), WideDouble(a.y), WideDouble(a.z)};
}

}  // namespace tessera::simd::SIMD_NAMESPACE
SIMD_END_TARGET();
