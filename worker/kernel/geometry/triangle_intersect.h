// The watertight ray-triangle test of Woop, Benthin and Wald (2013), in double.
//
// Each vertex is sheared into a space in which the ray is the z axis. That depends on the vertex
// and the ray alone, so two triangles get opposite values for the edge that they share, and no ray
// passes between them. The inputs are floats, so the rounding error is far below their precision,
// and any test that is conservative in float can cull for this one without changing a result.
#pragma once

#include "common/base/array.h"
#include "worker/kernel/base.h"
#include "worker/kernel/geometry/triangle_scene.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

template <bool kIsPoint, typename Real>
SIMD_INLINE Vec3<Real> TransformToObjectSpace(const MeshPlacement& placement,
                                              const Vec3<Real>& vector) {
  const auto get_column = [&](int index) SIMD_LAMBDA {
    const Array<double, 4>& column = placement.object_from_render[index];
    return Vec3<Real>{column[0], column[1], column[2]};
  };
  Vec3<Real> product =
      get_column(0) * vector.x + get_column(1) * vector.y + get_column(2) * vector.z;
  return kIsPoint ? product + get_column(3) : product;
}

// `Real` is double for one ray, or WideDouble for a ray in each lane.
template <typename Real>
struct ShearedRay {
  // The axes of the arguments must be rotated so that z is the largest component of `direction`.
  static SIMD_INLINE ShearedRay Create(const Vec3<Real>& origin, const Vec3<Real>& direction) {
    const Real z_scale = Real(1) / direction.z;
    return {origin, direction.x * z_scale, direction.y * z_scale, z_scale};
  }

  SIMD_INLINE Vec3<Real> Shear(const Vec3<Real>& vertex) const {
    const Real z = vertex.z - origin.z;
    return {vertex.x - origin.x - x_slope * z, vertex.y - origin.y - y_slope * z, z};
  }

  Vec3<Real> origin;
  Real x_slope;
  Real y_slope;
  Real z_scale;
};

// Returns the index of the component of `direction` that ShearedRay takes as z. Its x and y are
// the next two, cyclically.
SIMD_INLINE int FindDominantAxis(const Array<float, 3>& direction) {
  const float x = __builtin_fabsf(direction[0]);
  const float y = __builtin_fabsf(direction[1]);
  const float z = __builtin_fabsf(direction[2]);
  const int is_z = static_cast<int>(z > x) & static_cast<int>(z > y);
  return is_z + (is_z | static_cast<int>(y > x));
}

SIMD_INLINE VInt FindDominantAxis(const VFloat3& direction) {
  const VFloat x = Abs(direction.x);
  const VFloat y = Abs(direction.y);
  const VFloat z = Abs(direction.z);
  return Select((z > x) & (z > y), VInt(2), SelectOrZero(y > x, VInt(1)));
}

// Returns the barycentric weights of the sheared vertices at the origin of the xy plane, times a
// common factor. The ray's line passes through the triangle unless two have opposite signs.
template <typename Real>
SIMD_INLINE Vec3<Real> ComputeEdgeFunctions(const Vec3<Real>& a, const Vec3<Real>& b,
                                            const Vec3<Real>& c) {
  return {b.x * c.y - b.y * c.x, c.x * a.y - c.y * a.x, a.x * b.y - a.y * b.x};
}

template <typename Real>
struct TrianglePlaneHit {
  Vec3<Real> weights;  // barycentric: the hit is in the triangle if all are at least 0
  Real distance;       // NaN or infinite if the ray is parallel to the plane
};

template <typename Real>
SIMD_INLINE TrianglePlaneHit<Real> IntersectTrianglePlane(const ShearedRay<Real>& ray,
                                                          const Vec3<Real>& first_vertex,
                                                          const Vec3<Real>& second_vertex,
                                                          const Vec3<Real>& third_vertex) {
  Vec3<Real> a = ray.Shear(first_vertex);
  Vec3<Real> b = ray.Shear(second_vertex);
  Vec3<Real> c = ray.Shear(third_vertex);
  Vec3<Real> edges = ComputeEdgeFunctions(a, b, c);
  const Real scale = Real(1) / (edges.x + edges.y + edges.z);
  return {edges * scale, Dot(edges, Vec3<Real>{a.z, b.z, c.z}) * ray.z_scale * scale};
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
