// A CSG primitive in render space, rounded once from double.
//
// The numbers describe the surface, and not the transform that produced it. Two faces that coincide
// therefore have the same numbers, and give bit-identical distances from any angle.
#pragma once

#include <cstdint>

#include "common/base/array.h"

namespace tessera::kernel {

// The points where `normal · point` is between `low` and `high`. Quadrics and transforms use
// `normal · point - low` as a coordinate instead.
template <typename Scalar>
struct BasicSlab {
  Array<Scalar, 3> normal;
  Scalar low;
  Scalar high;
};

using Slab = BasicSlab<float>;

// An affine transform, as one coordinate for each slab.
using Affine3f = Array<Slab, 3>;

// Each comment says what the three slabs hold.
enum class ShapeType : uint8_t {
  kUniverse,   // all of space; the slabs are the box within which its subtrahends are known
  kHalfSpace,  // one slab, whose `high` is infinite
  kCube,       // three slabs
  kSphere,     // the center as the first `normal`, and the squared radius as its `low`
  kEllipsoid,  // the coordinates in which it is the unit sphere
  kCylinder,   // the coordinate x, the slab between the caps, and the coordinate z
  kCone,       // as for kCylinder; y is measured from the apex
  kInstance,   // the object-from-render transform; this is the only type that is not convex
};

template <typename Scalar>
struct BasicAnalyticShape {
  ShapeType type = ShapeType::kUniverse;
  // Set for an ellipsoid or cylinder whose surface nearly touches the camera, such as a huge sphere
  // used as the ground. The first slab's `high` is then its implicit function at the camera.
  bool is_near_camera = false;
  Array<BasicSlab<Scalar>, 3> slabs{};
};

using AnalyticShape = BasicAnalyticShape<float>;
using DoubleAnalyticShape = BasicAnalyticShape<double>;

// What rounding a DoubleAnalyticShape to float loses. The sum of both has 48 significant bits.
using ShapeResidual = Array<Slab, 3>;

inline DoubleAnalyticShape JoinShapePrecision(const AnalyticShape& rounded,
                                              const ShapeResidual& residual) {
  DoubleAnalyticShape shape = {rounded.type, rounded.is_near_camera};
  for (int index = 0; index < 3; ++index) {
    const Slab& a = rounded.slabs[index];
    const Slab& b = residual[index];
    shape.slabs[index] = {{double{a.normal[0]} + b.normal[0], double{a.normal[1]} + b.normal[1],
                           double{a.normal[2]} + b.normal[2]},
                          double{a.low} + b.low,
                          double{a.high} + b.high};
  }
  return shape;
}

}  // namespace tessera::kernel
