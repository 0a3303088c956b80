// A ray in each lane, and the tolerances that order distances along it.
#pragma once

#include "worker/kernel/base.h"
#include "worker/kernel/bvh.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Replaces a divisor of zero, which could give NaN.
inline constexpr float kMinDivisor = 1e-30F;

// A t_max that excludes its lane from a query.
inline constexpr float kInactiveRay = -kInfinity;

template <typename Real>
SIMD_INLINE Real SafeReciprocal(Real x) {
  return Real(1) / Select(Abs(x) < kMinDivisor, Real(kMinDivisor), x);
}

// The distances between which a ray is inside a convex shape.
template <typename Real>
struct BasicInterval {
  SIMD_INLINE VMask IsNonEmpty() const { return t_enter <= t_exit; }

  SIMD_INLINE BasicInterval Intersect(const BasicInterval& other) const {
    return {Max(t_enter, other.t_enter), Min(t_exit, other.t_exit)};
  }

  // Returns this interval in `lanes`, and an empty one in the others.
  SIMD_INLINE BasicInterval KeepLanes(VMask lanes) const {
    return {Select(lanes, t_enter, kInfinity), Select(lanes, t_exit, -kInfinity)};
  }

  Real t_enter;
  Real t_exit;
};

using Interval = BasicInterval<VFloat>;

template <typename Real>
SIMD_INLINE BasicInterval<Real> MakeSortedInterval(Real a, Real b) {
  return {Min(a, b), Max(a, b)};
}

// Rays are traced in float. Where float cannot order two surfaces, the test is repeated in double.
template <typename Real>
struct BasicRayPacket {
  // `direction` must be of unit length, and both must be finite in the active lanes.
  static SIMD_INLINE BasicRayPacket Create(const Vec3<Real>& origin, const Vec3<Real>& direction) {
    VFloat3 rounded = RoundToFloat(direction);
    return {origin,
            direction,
            {SafeReciprocal(rounded.x), SafeReciprocal(rounded.y), SafeReciprocal(rounded.z)},
            MaxAbsComponent(origin)};
  }

  SIMD_INLINE Vec3<Real> GetPoint(Real t) const { return origin + direction * t; }

  // Surfaces within this of distance `t` coincide. In double it is a tenth of the thinnest wall
  // that must be visible, which leaves room for the error of flush faces at grazing angles.
  SIMD_INLINE Real ComputeEpsilon(Real t) const {
    return (origin_magnitude + Abs(t)) * (kIsDouble<Real> ? 0x1p-30F : 0x1p-19F);
  }
  SIMD_INLINE Real AddEpsilon(Real t) const { return t + ComputeEpsilon(t); }
  SIMD_INLINE Real SubtractEpsilon(Real t) const { return t - ComputeEpsilon(t); }

  // Surfaces within this of distance `t` may be in the wrong order in float. It is several times
  // the float epsilon, since the error in t grows at grazing incidence.
  SIMD_INLINE Real ComputeAmbiguityRadius(Real t) const {
    return origin_magnitude * 0x1p-19F + Abs(t) * 0x1p-16F;
  }

  Vec3<Real> origin;
  Vec3<Real> direction;
  VFloat3 inverse_direction;  // for box tests, which are always in float
  Real origin_magnitude;      // scales the rounding error of `origin`
};

using RayPacket = BasicRayPacket<VFloat>;
using DoubleRayPacket = BasicRayPacket<WideDouble>;

SIMD_INLINE DoubleRayPacket WidenRay(const RayPacket& ray) {
  return {WidenToDouble(ray.origin), Normalize(WidenToDouble(ray.direction)), ray.inverse_direction,
          WideDouble(ray.origin_magnitude)};
}

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a copy would slow the float path.
SIMD_INLINE const RayPacket& RoundRay(const RayPacket& ray) { return ray; }

SIMD_INLINE RayPacket RoundRay(const DoubleRayPacket& ray) {
  return {RoundToFloat(ray.origin), RoundToFloat(ray.direction), ray.inverse_direction,
          RoundToFloat(ray.origin_magnitude)};
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
