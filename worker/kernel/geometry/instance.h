// Transforms rays into the object space of an instance. That space may be scaled, so directions are
// normalized again, and distances differ by a factor in each lane.
#pragma once

#include "worker/kernel/geometry/transform.h"
#include "worker/kernel/ray.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

template <typename Real>
struct ObjectSpaceRay {
  BasicRayPacket<Real> ray;
  Real t_scale;  // an object-space distance divided by the outer one
};

// Returns `ray` in the space of `instance`, with a direction of any length and no inverse
// direction.
template <typename Real, typename Scalar>
SIMD_INLINE BasicRayPacket<Real> TransformRay(const BasicAnalyticShape<Scalar>& instance,
                                              const BasicRayPacket<Real>& ray) {
  return {TransformPoint(instance.slabs, ray.origin),
          TransformVector(instance.slabs, ray.direction),
          {},
          ray.origin_magnitude};
}

// Completes the result of TransformRay, whose lanes may be in different instances. Removes from
// `lanes` the rays that overflow.
template <typename Real>
SIMD_INLINE ObjectSpaceRay<Real> NormalizeObjectSpaceRay(const BasicRayPacket<Real>& transformed,
                                                         VMask& lanes) {
  const Real t_scale = Sqrt(Dot(transformed.direction, transformed.direction));
  auto ray =
      BasicRayPacket<Real>::Create(transformed.origin, transformed.direction * (Real(1) / t_scale));
  lanes &= (t_scale > 1e-18F) & (t_scale < kMaxRayDistance) &
           (Dot(ray.origin, ray.origin) < kMaxRayDistance * kMaxRayDistance);
  // The origin keeps the rounding error that it had in the outer space.
  ray.origin_magnitude = Max(ray.origin_magnitude, transformed.origin_magnitude * t_scale);
  return {ray, t_scale};
}

template <typename Real = VFloat, typename Scalar>
SIMD_INLINE ObjectSpaceRay<Real> TransformRayToObjectSpace(
    const BasicAnalyticShape<Scalar>& instance, const BasicRayPacket<Real>& ray, VMask& lanes) {
  return NormalizeObjectSpaceRay(TransformRay(instance, ray), lanes);
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
