// Vector arithmetic on the vertices and triangles of a mesh, in double precision.
#pragma once

#include <cmath>

#include "common/math/trigonometry.h"
#include "common/math/vector3.h"
#include "common/model/triangle_mesh.h"

namespace tessera::model {

// Returns the first three components of `values`.
template <typename Floats>
math::Vector3 ToVector3(const Floats& values) {
  return {values[0], values[1], values[2]};
}

// Returns `vector` with unit length, or `fallback` if it is zero or not finite.
inline math::Vector3 NormalizeOr(math::Vector3 vector, math::Vector3 fallback = {}) {
  const double length = Length(vector);
  return length > 0 && std::isfinite(length) ? vector / length : fallback;
}

// Returns the angle between `a` and `b`, or 0 if either is zero.
inline double ComputeAngleDegrees(math::Vector3 a, math::Vector3 b) {
  return math::Atan2Degrees(Length(Cross(a, b)), Dot(a, b));
}

// Returns the unit normal of `triangle`, or zero if it has no area.
inline math::Vector3 ComputeFaceNormal(const TriangleMesh& mesh, const Triangle& triangle) {
  const math::Vector3 origin = ToVector3(mesh.positions[triangle[0]]);
  return NormalizeOr(Cross(ToVector3(mesh.positions[triangle[1]]) - origin,
                           ToVector3(mesh.positions[triangle[2]]) - origin));
}

}  // namespace tessera::model
