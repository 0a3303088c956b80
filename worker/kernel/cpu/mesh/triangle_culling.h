// A conservative version of the triangle test in float, which spares most triangles the exact one.
// It only culls, so it may use fused operations.
#pragma once

#include "worker/kernel/base.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// A ShearedRay rounded to float. `Vector` is a Highway vector, whose lanes are either rays or
// triangles.
template <typename Vector>
struct CullingRay {
  SIMD_INLINE Vec3<Vector> Shear(const Vec3<Vector>& vertex) const {
    const Vector z = vertex.z - origin.z;
    return {hn::NegMulAdd(x_slope, z, vertex.x - origin.x),
            hn::NegMulAdd(y_slope, z, vertex.y - origin.y), z};
  }

  // Returns the lanes in which the ray certainly misses the triangle, starts beyond it, or ends
  // before it.
  SIMD_INLINE auto Misses(const Vec3<Vector>& first_vertex, const Vec3<Vector>& second_vertex,
                          const Vec3<Vector>& third_vertex, Vector z_direction,
                          Vector t_max) const {
    Vec3<Vector> a = Shear(first_vertex);
    Vec3<Vector> b = Shear(second_vertex);
    Vec3<Vector> c = Shear(third_vertex);
    const Vector depth = MaxAbs(a.z, b.z, c.z);
    const Vector error = BoundError(hn::Max(MaxAbs(a.x, b.x, c.x), MaxAbs(a.y, b.y, c.y)), depth);
    const auto [u, v, w] = ComputeEdges(a, b, c);
    // The hit's z is this over the sum of the edge functions.
    const Vector weighted_z = hn::MulAdd(u, a.z, hn::MulAdd(v, b.z, w * c.z));
    const Vector sum = u + v + w;
    const Vector sum_error = error * hn::Set(hn::DFromV<Vector>(), 3.0F);
    // These are the hit's distances along z from the ray's start and end, times the sum's
    // magnitude.
    const Vector ahead =
        hn::Xor(weighted_z, hn::And(hn::Xor(sum, z_direction), hn::SignBit(hn::DFromV<Vector>())));
    const Vector beyond = hn::NegMulAdd(
        hn::Abs(z_direction) * t_max,
        hn::MulAdd(sum_error, hn::Set(hn::DFromV<Vector>(), 2.0F), hn::Abs(sum)), ahead);
    const auto is_outside_interval =
        hn::And(hn::Abs(sum) > sum_error, hn::Max(hn::Neg(ahead), beyond) > sum_error * depth);
    return hn::Or(MeasureMiss(a, b, c) > error, is_outside_interval);
  }

  static SIMD_INLINE Vec3<Vector> ComputeEdges(const Vec3<Vector>& a, const Vec3<Vector>& b,
                                               const Vec3<Vector>& c) {
    return {hn::MulSub(b.x, c.y, b.y * c.x), hn::MulSub(c.x, a.y, c.y * a.x),
            hn::MulSub(a.x, b.y, a.y * b.x)};
  }

  // Returns a value that is positive if the edge functions of the sheared vertices differ in sign.
  static SIMD_INLINE Vector MeasureMiss(const Vec3<Vector>& a, const Vec3<Vector>& b,
                                        const Vec3<Vector>& c) {
    const auto [u, v, w] = ComputeEdges(a, b, c);
    return hn::Min(hn::Max(hn::Max(u, v), w), hn::Neg(hn::Min(hn::Min(u, v), w)));
  }

  // Bounds the error of MeasureMiss, if no sheared vertex has a larger x or y than `radius`, or z
  // than `depth`. With a unit roundoff ε, a sheared coordinate is off by at most ε · (2 · radius +
  // 4 · depth), and so an edge function by ε · radius · (16 · radius + 24 · depth).
  static SIMD_INLINE Vector BoundError(Vector radius, Vector depth) {
    return radius * hn::Set(hn::DFromV<Vector>(), 0x1p-19F) * (radius + depth);
  }

  static SIMD_INLINE Vector MaxAbs(Vector a, Vector b, Vector c) {
    return hn::Max(hn::Max(hn::Abs(a), hn::Abs(b)), hn::Abs(c));
  }

  Vec3<Vector> origin;
  Vector x_slope;
  Vector y_slope;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
