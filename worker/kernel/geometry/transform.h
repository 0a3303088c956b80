// Applies the float or double transforms of a KernelScene to vectors of lanes.
#pragma once

#include "common/base/array.h"
#include "worker/kernel/base.h"
#include "worker/kernel/geometry/analytic_shape.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

template <typename Real, typename Scalar>
SIMD_INLINE Real ProjectOnNormal(const BasicSlab<Scalar>& slab, const Vec3<Real>& vector) {
  return Dot(Vec3<Real>::Broadcast(slab.normal), vector);
}

template <typename Real, typename Scalar>
SIMD_INLINE Vec3<Real> TransformVector(const Array<BasicSlab<Scalar>, 3>& transform,
                                       const Vec3<Real>& vector) {
  return {ProjectOnNormal(transform[0], vector), ProjectOnNormal(transform[1], vector),
          ProjectOnNormal(transform[2], vector)};
}

// Returns the negated translation of `transform`.
template <typename Real, typename Scalar>
SIMD_INLINE Vec3<Real> GetSlabOffsets(const Array<BasicSlab<Scalar>, 3>& transform) {
  return {transform[0].low, transform[1].low, transform[2].low};
}

template <typename Real, typename Scalar>
SIMD_INLINE Vec3<Real> TransformPoint(const Array<BasicSlab<Scalar>, 3>& transform,
                                      const Vec3<Real>& point) {
  return TransformVector(transform, point) - GetSlabOffsets<Real>(transform);
}

// Takes `normal` in the direction opposite to `transform`, by its transpose.
SIMD_INLINE VFloat3 InverseTransformNormal(const Affine3f& transform, const VFloat3& normal) {
  return VFloat3::Broadcast(transform[0].normal) * normal.x +
         VFloat3::Broadcast(transform[1].normal) * normal.y +
         VFloat3::Broadcast(transform[2].normal) * normal.z;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
