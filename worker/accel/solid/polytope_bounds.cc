#include "worker/accel/solid/polytope_bounds.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace tessera::accel {
namespace {

// The set where the row is not negative. The gradient has unit length.
using HalfSpace = math::Affine::Row;
using Polygon = std::vector<math::Vector3>;

Polygon MakeSquareOnPlane(const HalfSpace& plane, double half_side) {
  const math::Vector3 normal = plane.gradient;
  const math::Vector3 center = normal * (-plane.offset / Dot(normal, normal));
  const math::Vector3 non_parallel_axis =
      std::abs(normal.x) < 0.5 ? math::Vector3{1, 0, 0} : math::Vector3{0, 1, 0};
  const math::Vector3 u = Normalize(Cross(normal, non_parallel_axis)) * half_side;
  const math::Vector3 v = Cross(normal, u);
  return {center + u + v, center - u + v, center - u - v, center + u - v};
}

// Sutherland-Hodgman clipping. Sets `clipped` to the part of `polygon` that is within `tolerance`
// of the inside of `plane`.
void ClipPolygon(const Polygon& polygon, const HalfSpace& plane, double tolerance,
                 Polygon& clipped) {
  clipped.clear();
  for (size_t i = 0; i < polygon.size(); ++i) {
    const math::Vector3 from = polygon[i];
    const math::Vector3 to = polygon[(i + 1) % polygon.size()];
    const double from_depth = plane(from) + tolerance;
    const double to_depth = plane(to) + tolerance;
    if (from_depth >= 0) clipped.push_back(from);
    if ((from_depth >= 0) != (to_depth >= 0)) {
      clipped.push_back(from + (to - from) * (from_depth / (from_depth - to_depth)));
    }
  }
}

}  // namespace

math::Aabb ComputePolytopeBounds(const math::Aabb& box, std::span<const kernel::Slab> half_spaces) {
  std::vector<HalfSpace> planes;
  double scale = 1e-9;
  for (const auto& [gradient, low, high] : half_spaces) {
    planes.push_back({{gradient[0], gradient[1], gradient[2]}, -low});
    scale = std::max(scale, std::abs(double{low}));
  }
  for (const auto& corner : {box.lower, box.upper}) {
    for (const float bound : corner) {
      if (std::isfinite(bound)) scale = std::max(scale, std::abs(double{bound}));
    }
  }
  // Infinite sides of `box` are replaced by distant planes. A bound near one of those becomes
  // infinite again below.
  const double far_distance = scale * 1e6;
  for (int axis = 0; axis < 3; ++axis) {
    const math::Vector3 direction = math::Affine().rows[axis].gradient;
    planes.push_back({direction, -std::max<double>(box.lower[axis], -far_distance)});
    planes.push_back({-direction, std::min<double>(box.upper[axis], far_distance)});
  }

  // The polytope's vertices are those of its faces, and each face is one plane clipped by the
  // others.
  math::Aabb bounds;
  Polygon clipped;
  for (const HalfSpace& plane : planes) {
    Polygon face = MakeSquareOnPlane(plane, 4 * far_distance);
    for (const HalfSpace& other : planes) {
      ClipPolygon(face, other, scale * 1e-6, clipped);
      face.swap(clipped);
    }
    for (const math::Vector3 corner : face) {
      bounds.Extend(math::Aabb::FromPaddedCorners(corner, corner));
    }
  }
  for (int axis = 0; axis < 3 && !bounds.empty(); ++axis) {
    if (bounds.lower[axis] < -far_distance / 2) bounds.lower[axis] = -math::kInfinity;
    if (bounds.upper[axis] > far_distance / 2) bounds.upper[axis] = math::kInfinity;
  }
  bounds.ClipTo(box);
  return bounds;
}

}  // namespace tessera::accel
