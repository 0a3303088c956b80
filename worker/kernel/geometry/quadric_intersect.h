// Intersects rays with analytic shapes, in float or double. Each test returns the interval in which
// the ray's line is inside the shape.
#pragma once

#include "worker/kernel/geometry/transform.h"
#include "worker/kernel/kernel_solids.h"
#include "worker/kernel/ray.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// The distances to a slab's low and high planes.
template <typename Real>
struct SlabDistances {
  SIMD_INLINE BasicInterval<Real> ToInterval() const { return MakeSortedInterval(t_low, t_high); }

  Real t_low;
  Real t_high;
};

template <typename Real, typename Scalar>
SIMD_INLINE SlabDistances<Real> IntersectSlab(const BasicSlab<Scalar>& slab,
                                              const Vec3<Real>& origin,
                                              const Vec3<Real>& direction) {
  const Real start = ProjectOnNormal(slab, origin);
  const Real inverse_direction = SafeReciprocal(ProjectOnNormal(slab, direction));
  return {(Real(slab.low) - start) * inverse_direction,
          (Real(slab.high) - start) * inverse_direction};
}

template <typename Real, typename Scalar>
SIMD_INLINE BasicInterval<Real> IntersectSlabs(const BasicAnalyticShape<Scalar>& shape,
                                               const BasicRayPacket<Real>& ray) {
  const auto slab = [&](int index) SIMD_LAMBDA {
    return IntersectSlab(shape.slabs[index], ray.origin, ray.direction).ToInterval();
  };
  return slab(0).Intersect(slab(1)).Intersect(slab(2));
}

template <typename Real>
SIMD_INLINE BasicInterval<Real> IntersectSphere(const Vec3<Real>& center, Real radius_squared,
                                                const Vec3<Real>& origin,
                                                const Vec3<Real>& direction) {
  Vec3<Real> to_center = center - origin;
  const Real t_closest = Dot(to_center, direction);
  Vec3<Real> perpendicular = to_center - direction * t_closest;
  const Real discriminant = radius_squared - Dot(perpendicular, perpendicular);
  const Real half_chord = Sqrt(Max(discriminant, 0));
  return BasicInterval<Real>{t_closest - half_chord, t_closest + half_chord}.KeepLanes(
      discriminant >= 0);
}

// Returns the roots of a·t² + 2b·t + c, in the form that does not cancel when a or c is small.
template <typename Real>
SIMD_INLINE BasicInterval<Real> SolveQuadratic(Real a, Real b, Real c, Real discriminant) {
  const Real q = -(b + CopySign(Sqrt(Max(discriminant, 0)), b));
  const Real first_root = q / a;
  return MakeSortedInterval(first_root, Select(q == 0, first_root, c / q));
}

// Intersects an ellipsoid, or with `kIsEllipsoid` false an infinite cylinder along y.
template <bool kIsEllipsoid, typename Real, typename Scalar>
SIMD_INLINE BasicInterval<Real> IntersectQuadric(const BasicAnalyticShape<Scalar>& shape,
                                                 const Vec3<Real>& origin,
                                                 const Vec3<Real>& direction) {
  const auto dot = [](const Vec3<Real>& a, const Vec3<Real>& b)
                       SIMD_LAMBDA { return kIsEllipsoid ? Dot(a, b) : a.x * b.x + a.z * b.z; };
  Vec3<Real> from_camera = TransformVector(shape.slabs, origin);
  Vec3<Real> o = from_camera - GetSlabOffsets<Real>(shape.slabs);
  Vec3<Real> d = TransformVector(shape.slabs, direction);
  const Real a = dot(d, d);
  const Real b = dot(o, d);

  BasicInterval<Real> interval;
  if (shape.is_near_camera) {
    // |o|² − 1 would lose the camera's small height above a huge surface.
    const Real c = dot(from_camera, o - GetSlabOffsets<Real>(shape.slabs)) + shape.slabs[0].high;
    const Real discriminant = b * b - a * c;
    interval = SolveQuadratic(a, b, c, discriminant).KeepLanes(discriminant >= 0);
  } else {
    // This equals b² − ac, which would cancel for a small, distant shape.
    Vec3<Real> moment = Cross(o, d);
    const Real discriminant = a - (kIsEllipsoid ? Dot(moment, moment) : moment.y * moment.y);
    const Real root = Sqrt(Max(discriminant, 0));
    const Real inverse_a = Real(1) / a;
    interval = BasicInterval<Real>{(-b - root) * inverse_a, (root - b) * inverse_a}.KeepLanes(
        discriminant >= 0);
  }
  const VMask is_along_axis = a < kMinDivisor;
  if (kIsEllipsoid || !is_along_axis.Any()) return interval;
  auto whole_line = BasicInterval<Real>{-kInfinity, kInfinity}.KeepLanes(dot(o, o) <= 1);
  return {Select(is_along_axis, whole_line.t_enter, interval.t_enter),
          Select(is_along_axis, whole_line.t_exit, interval.t_exit)};
}

// Intersects an infinite cone. The result may be in the lower nappe, which the caps then exclude.
template <typename Real, typename Scalar>
SIMD_INLINE BasicInterval<Real> IntersectCone(const BasicAnalyticShape<Scalar>& shape,
                                              const Vec3<Real>& origin,
                                              const Vec3<Real>& direction) {
  const auto dot = [](const Vec3<Real>& a, const Vec3<Real>& b)
                       SIMD_LAMBDA { return a.x * b.x + a.z * b.z - a.y * b.y; };
  Vec3<Real> o = TransformPoint(shape.slabs, origin);
  Vec3<Real> d = TransformVector(shape.slabs, direction);
  Vec3<Real> moment = Cross(o, d);
  const Real discriminant = dot(moment, moment);
  const Real a = dot(d, d);

  // A ray that is at least as steep as the surface never leaves the nappe that it enters.
  const VMask is_steep = a <= 0;
  BasicInterval<Real> roots =
      SolveQuadratic(Select(a == 0, Real(-kMinDivisor), a), dot(o, d), dot(o, o), discriminant);
  const VMask is_rising = d.y > 0;
  BasicInterval<Real> upper_nappe = {Select(is_rising, roots.t_exit, -kInfinity),
                                     Select(is_rising, Real(kInfinity), roots.t_enter)};
  BasicInterval<Real> chord = roots.KeepLanes(discriminant >= 0);
  return {Select(is_steep, upper_nappe.t_enter, chord.t_enter),
          Select(is_steep, upper_nappe.t_exit, chord.t_exit)};
}

// Intersects a cylinder or a cone, ignoring its caps.
template <typename Real, typename Scalar>
SIMD_INLINE BasicInterval<Real> IntersectLateralSurface(const BasicAnalyticShape<Scalar>& shape,
                                                        const Vec3<Real>& origin,
                                                        const Vec3<Real>& direction) {
  return shape.type == ShapeType::kCone ? IntersectCone(shape, origin, direction)
                                        : IntersectQuadric<false>(shape, origin, direction);
}

// An instance counts as all of space here.
template <typename Real, typename Scalar>
SIMD_INLINE BasicInterval<Real> IntersectShape(const BasicAnalyticShape<Scalar>& shape,
                                               const BasicRayPacket<Real>& ray) {
  const auto slab = [&](int index) SIMD_LAMBDA {
    return IntersectSlab(shape.slabs[index], ray.origin, ray.direction).ToInterval();
  };
  switch (shape.type) {
    case ShapeType::kHalfSpace:
      return slab(0);
    case ShapeType::kCube:
      return IntersectSlabs(shape, ray);
    case ShapeType::kSphere:
      return IntersectSphere(Vec3<Real>::Broadcast(shape.slabs[0].normal), Real(shape.slabs[0].low),
                             ray.origin, ray.direction);
    case ShapeType::kEllipsoid:
      return IntersectQuadric<true>(shape, ray.origin, ray.direction);
    case ShapeType::kCylinder:
    case ShapeType::kCone:
      return slab(1).Intersect(IntersectLateralSurface(shape, ray.origin, ray.direction));
    default:
      return {-kInfinity, kInfinity};
  }
}

// Returns the shape of `primitive` in the precision of `Real`.
template <typename Real>
SIMD_INLINE decltype(auto) GetShape(const KernelSolids& solids, int32_t primitive) {
  if constexpr (kIsDouble<Real>) {
    return JoinShapePrecision(solids.primitives[primitive].shape, solids.residuals[primitive]);
  } else {
    return (solids.primitives[primitive].shape);
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
