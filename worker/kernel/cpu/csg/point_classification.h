// Classifies a point on a ray against a CSG solid.
//
// A classification says whether the point is inside, and up to what distance that is certain to
// last. Written as one number, which is negative outside, it combines as a signed distance does: a
// union is a maximum, an intersection a minimum, and a complement a negation.
#pragma once

#include <cstdint>

#include "worker/kernel/cpu/hit.h"
#include "worker/kernel/geometry/quadric_intersect.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// The distances (t_before, t_after] that count as one point.
template <typename Real>
struct ToleranceInterval {
  static SIMD_INLINE ToleranceInterval FromDistance(const BasicRayPacket<Real>& ray, Real t) {
    return {ray.SubtractEpsilon(t), ray.AddEpsilon(t), t, ray.ComputeAmbiguityRadius(t)};
  }

  // Returns the interval at a later distance. Intervals must not overlap, or a boundary could fall
  // into both. Below kMinDivisor, the epsilon could underflow and stall the search.
  SIMD_INLINE ToleranceInterval AdvanceTo(const BasicRayPacket<Real>& ray, Real t) const {
    return {Max(ray.SubtractEpsilon(t), t_after), Max(ray.AddEpsilon(t), kMinDivisor), t,
            ray.ComputeAmbiguityRadius(t)};
  }

  SIMD_INLINE ToleranceInterval Scale(Real factor) const {
    return {t_before * factor, t_after * factor, t_center * factor, ambiguity_radius * factor};
  }

  // Whether a surface at `t` is too near the center for float to order it. Never true in double.
  SIMD_INLINE VMask IsNear(Real t) const {
    return kIsDouble<Real> ? VMask::None() : Abs(t - t_center) <= ambiguity_radius;
  }

  Real t_before;
  Real t_after;
  Real t_center;
  Real ambiguity_radius;
};

template <typename Real>
struct PointClassification {
  // Whether the point is inside, however the rounding went.
  SIMD_INLINE VMask IsInterior() const { return is_inside & (surface_count == 0); }

  // The distance up to which `is_inside` holds; negated outside.
  Real signed_t_next;
  // Where `was_inside` and `is_inside` differ, the lowest primitive with a surface there.
  HitId boundary_id;
  VMask is_inside;   // after the tolerance interval
  VMask was_inside;  // before it
  // The number of surfaces within the ambiguity radius. With two or more, only double can order
  // them. It is 0 where another operand makes their order irrelevant.
  VInt surface_count;
};

// An interval, and the primitives whose surfaces are its ends.
template <typename Real>
struct BoundaryInterval {
  SIMD_INLINE VInt CountSurfacesNear(const ToleranceInterval<Real>& point) const {
    return SelectOrZero(point.IsNear(interval.t_enter), surfaces_per_end) +
           SelectOrZero(point.IsNear(interval.t_exit), surfaces_per_end);
  }

  BasicInterval<Real> interval;
  VInt enter_primitive;
  VInt exit_primitive;
  // 2 where float cannot tell which primitive an end belongs to, and otherwise 1.
  VInt surfaces_per_end;
};

SIMD_INLINE Interval IntersectPrimitive(const KernelSolids& solids, int32_t primitive,
                                        const RayPacket& ray) {
  return IntersectShape(solids.primitives[primitive].shape, ray);
}

// This one is rare, so it is not inlined.
[[gnu::noinline]] inline BasicInterval<WideDouble> IntersectPrimitive(const KernelSolids& solids,
                                                                      int32_t primitive,
                                                                      const DoubleRayPacket& ray) {
  return IntersectShape(GetShape<WideDouble>(solids, primitive), ray);
}

// Intersects the primitives of `term`, ignoring its subtrahends. The result is empty outside
// `lanes`. Ends that rounding may have swapped are kept, so that they count as surfaces.
template <typename Real>
SIMD_INLINE BoundaryInterval<Real> IntersectConvexTerm(const KernelSolids& solids, int32_t term,
                                                       const BasicRayPacket<Real>& ray,
                                                       VMask lanes) {
  BoundaryInterval<Real> result = {{-kInfinity, kInfinity}, term, term, 1};
  // The second latest entry and the second earliest exit.
  BasicInterval<Real> runner_up = result.interval;
  const auto may_be_non_empty = [&]() SIMD_LAMBDA {
    return result.interval.t_enter <=
           result.interval.t_exit + ray.ComputeAmbiguityRadius(result.interval.t_exit);
  };
  for (int32_t primitive = term; primitive != kInvalidIndex;
       primitive = solids.primitives[primitive].next_in_term) {
    BasicInterval<Real> interval = IntersectPrimitive(solids, primitive, ray);
    if (primitive == term) {
      result.interval = result.interval.Intersect(interval);
      lanes &= result.interval.IsNonEmpty();
      if (solids.primitives[primitive].next_in_term != kInvalidIndex) continue;
      result.interval = result.interval.KeepLanes(lanes);
      return result;
    }
    // Indices descend along the term, so the later of two coincident surfaces wins.
    const Real t_enter = kIsDouble<Real> ? ray.AddEpsilon(interval.t_enter) : interval.t_enter;
    const Real t_exit = kIsDouble<Real> ? ray.SubtractEpsilon(interval.t_exit) : interval.t_exit;
    result.enter_primitive =
        Select(t_enter >= result.interval.t_enter, VInt(primitive), result.enter_primitive);
    result.exit_primitive =
        Select(t_exit <= result.interval.t_exit, VInt(primitive), result.exit_primitive);
    runner_up = runner_up.Intersect({Min(interval.t_enter, result.interval.t_enter),
                                     Max(interval.t_exit, result.interval.t_exit)});
    result.interval = result.interval.Intersect(interval);
    // Testing after every primitive would cost more in mispredictions than it saves.
    if ((term - primitive) % 4 == 3 && !(lanes & may_be_non_empty()).Any()) break;
  }
  const auto is_tied = [&](Real t, Real other_t)
                           SIMD_LAMBDA { return Abs(t - other_t) < ray.ComputeAmbiguityRadius(t); };
  result.surfaces_per_end = Select(is_tied(result.interval.t_enter, runner_up.t_enter) |
                                       is_tied(result.interval.t_exit, runner_up.t_exit),
                                   VInt(2), 1);
  result.interval = result.interval.KeepLanes(lanes & may_be_non_empty());
  return result;
}

// Returns the classification of a point that stays outside up to `t_next`.
template <typename Real>
SIMD_INLINE PointClassification<Real> MakeOutside(Real t_next) {
  return {-t_next, {kNoPrimitive, kInvalidIndex}, VMask::None(), VMask::None(), 0};
}

template <typename Real>
SIMD_INLINE PointClassification<Real> ClearHitIdIfNoBoundary(PointClassification<Real> point) {
  point.boundary_id.primitive =
      Select(point.is_inside ^ point.was_inside, point.boundary_id.primitive, kNoPrimitive);
  return point;
}

SIMD_INLINE HitId SelectLowerHitId(const HitId& a, const HitId& b) {
  return Select(b.primitive < a.primitive, b, a);
}

template <typename Real>
SIMD_INLINE PointClassification<Real> ClassifyPoint(const BoundaryInterval<Real>& convex,
                                                    const ToleranceInterval<Real>& point) {
  const auto& [t_enter, t_exit] = convex.interval;
  const VMask is_inside = (t_enter <= point.t_after) & (t_exit > point.t_after);
  return ClearHitIdIfNoBoundary<Real>(
      {Select(is_inside, t_exit, -Select(t_enter > point.t_after, t_enter, kInfinity)),
       {Select(is_inside, convex.enter_primitive, convex.exit_primitive), kInvalidIndex},
       is_inside,
       (t_enter <= point.t_before) & (t_exit > point.t_before),
       convex.CountSurfacesNear(point)});
}

// Adds `operand` to the union `total`. Call ClearHitIdIfNoBoundary once the union is complete.
template <typename Real>
SIMD_INLINE void CombineUnion(PointClassification<Real>& total,
                              const PointClassification<Real>& operand) {
  total = {Max(total.signed_t_next, operand.signed_t_next),
           SelectLowerHitId(total.boundary_id, operand.boundary_id),
           total.is_inside | operand.is_inside, total.was_inside | operand.was_inside,
           SelectOrZero(~(total.IsInterior() | operand.IsInterior()),
                        total.surface_count + operand.surface_count)};
}

template <typename Real>
SIMD_INLINE PointClassification<Real> CombineDifference(
    const PointClassification<Real>& minuend, const PointClassification<Real>& subtrahend) {
  return ClearHitIdIfNoBoundary<Real>(
      {Min(minuend.signed_t_next, -subtrahend.signed_t_next),
       SelectLowerHitId(minuend.boundary_id, subtrahend.boundary_id),
       minuend.is_inside & ~subtrahend.is_inside, minuend.was_inside & ~subtrahend.was_inside,
       SelectOrZero(~subtrahend.IsInterior(), minuend.surface_count + subtrahend.surface_count)});
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
