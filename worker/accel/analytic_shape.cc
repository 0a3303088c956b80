#include "worker/accel/analytic_shape.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tessera::accel {
namespace {

using Row = math::Affine::Row;
using DoubleSlab = kernel::BasicSlab<double>;

Row ScaleRow(const Row& row, double factor) { return {row.gradient * factor, row.offset * factor}; }

DoubleSlab MakeCoordinateSlab(const Row& row) {
  return {{row.gradient.x, row.gradient.y, row.gradient.z}, -row.offset};
}

// Returns the slab in which `row` is between 0 and 1, with a unit normal.
DoubleSlab MakeUnitSlab(const Row& row) {
  const double thickness = 1 / Length(row.gradient);
  DoubleSlab slab = MakeCoordinateSlab(ScaleRow(row, thickness));
  slab.high = (1 - row.offset) * thickness;
  return slab;
}

// A quadric that contains a² + b² is invariant under rotation of (a, b). Applies the rotation that
// makes `b` constant along `direction`, so that equal surfaces get equal coefficients.
void CanonicalizeRotation(math::Vector3 direction, Row& a, Row& b) {
  const double a_slope = Dot(a.gradient, direction);
  const double b_slope = Dot(b.gradient, direction);
  const double length = std::sqrt(a_slope * a_slope + b_slope * b_slope);
  if (b_slope == 0 || length <= 1e-9 * (Length(a.gradient) + Length(b.gradient))) return;
  const auto combine_rows = [&](double a_weight, double b_weight) {
    return ScaleRow(
        {a.gradient * a_weight + b.gradient * b_weight, a.offset * a_weight + b.offset * b_weight},
        1 / length);
  };
  std::tie(a, b) = std::pair(combine_rows(a_slope, b_slope), combine_rows(-b_slope, a_slope));
}

void SetImplicitValueAtCamera(double value_at_camera, kernel::DoubleAnalyticShape& shape) {
  shape.is_near_camera = std::abs(value_at_camera) < 0.02;
  shape.slabs[0].high = value_at_camera;
}

kernel::DoubleAnalyticShape MakeSphereShape(const math::Affine& object_from_render) {
  auto [x, y, z] = object_from_render.rows;
  CanonicalizeRotation({1, 0, 0}, x, y);
  CanonicalizeRotation({1, 0, 0}, x, z);
  CanonicalizeRotation({0, 1, 0}, y, z);
  kernel::DoubleAnalyticShape shape = {
      kernel::ShapeType::kEllipsoid,
      false,
      {MakeCoordinateSlab(x), MakeCoordinateSlab(y), MakeCoordinateSlab(z)}};
  SetImplicitValueAtCamera(x.offset * x.offset + y.offset * y.offset + z.offset * z.offset - 1,
                           shape);

  const double scale = std::abs(x.gradient.x);
  const double distortion = std::abs(std::abs(y.gradient.y) - scale) +
                            std::abs(std::abs(z.gradient.z) - scale) + std::abs(x.gradient.y) +
                            std::abs(x.gradient.z) + std::abs(y.gradient.z);
  if (shape.is_near_camera || distortion > 1e-9 * scale) return shape;
  const math::Vector3 center = {-x.offset / x.gradient.x, -y.offset / y.gradient.y,
                                -z.offset / z.gradient.z};
  return {kernel::ShapeType::kSphere, false, {MakeCoordinateSlab({center, -1 / (scale * scale)})}};
}

kernel::DoubleAnalyticShape MakeCylinderOrConeShape(kernel::ShapeType type,
                                                    const math::Affine& object_from_render) {
  auto [x, y, z] = object_from_render.rows;
  // The direction is arbitrary, but unlikely to be parallel to the shape's axis.
  CanonicalizeRotation({0.83, 0.47, 0.29}, x, z);
  // The slab measures y in render-space units, so a cone's x and z need the same scale.
  const double scale = type == kernel::ShapeType::kCone ? 1 / Length(y.gradient) : 1;
  kernel::DoubleAnalyticShape shape = {type,
                                       false,
                                       {MakeCoordinateSlab(ScaleRow(x, scale)), MakeUnitSlab(y),
                                        MakeCoordinateSlab(ScaleRow(z, scale))}};
  if (type == kernel::ShapeType::kCylinder) {
    SetImplicitValueAtCamera(x.offset * x.offset + z.offset * z.offset - 1, shape);
  }
  return shape;
}

}  // namespace

kernel::DoubleAnalyticShape MakeAnalyticShape(scene::CsgNodeType type,
                                              const math::Affine& object_from_render,
                                              bool is_complement) {
  const auto& [x, y, z] = object_from_render.rows;
  switch (type) {
    case scene::CsgNodeType::kSphere:
      return MakeSphereShape(object_from_render);
    case scene::CsgNodeType::kCube:
      return {kernel::ShapeType::kCube, false, {MakeUnitSlab(x), MakeUnitSlab(y), MakeUnitSlab(z)}};
    case scene::CsgNodeType::kCylinder:
      return MakeCylinderOrConeShape(kernel::ShapeType::kCylinder, object_from_render);
    case scene::CsgNodeType::kCone:
      return MakeCylinderOrConeShape(kernel::ShapeType::kCone, object_from_render);
    default:
      DoubleSlab slab = MakeUnitSlab(ScaleRow(y, is_complement ? 1 : -1));
      slab.high = math::kInfinity;
      return {kernel::ShapeType::kHalfSpace, false, {slab}};
  }
}

kernel::DoubleAnalyticShape MakeInstanceShape(const math::Affine& object_from_render) {
  const auto& [x, y, z] = object_from_render.rows;
  return {kernel::ShapeType::kInstance,
          false,
          {MakeCoordinateSlab(x), MakeCoordinateSlab(y), MakeCoordinateSlab(z)}};
}

std::pair<kernel::AnalyticShape, kernel::ShapeResidual> SplitShapePrecision(
    const kernel::DoubleAnalyticShape& shape) {
  const auto split = [](double value, float& rounded, float& residual) {
    rounded = static_cast<float>(value);
    residual = std::isfinite(rounded) ? static_cast<float>(value - rounded) : 0;
  };
  kernel::AnalyticShape rounded = {shape.type, shape.is_near_camera};
  kernel::ShapeResidual residual;
  for (int index = 0; index < 3; ++index) {
    const DoubleSlab& slab = shape.slabs[index];
    for (int axis = 0; axis < 3; ++axis) {
      split(slab.normal[axis], rounded.slabs[index].normal[axis], residual[index].normal[axis]);
    }
    split(slab.low, rounded.slabs[index].low, residual[index].low);
    split(slab.high, rounded.slabs[index].high, residual[index].high);
  }
  return {rounded, residual};
}

kernel::DoubleAnalyticShape MakeUniverseShape(const math::Aabb& bounds) {
  kernel::DoubleAnalyticShape shape;
  for (int axis = 0; axis < 3; ++axis) {
    shape.slabs[axis] = {.low = bounds.lower[axis], .high = bounds.upper[axis]};
    shape.slabs[axis].normal[axis] = 1;
  }
  return shape;
}

math::Aabb ComputeShapeBounds(scene::CsgNodeType type, const math::Affine& render_from_object) {
  if (type == scene::CsgNodeType::kPlane) return math::Aabb::Infinite();
  // The support function: the primitive's maximum extent along an object-space direction.
  const auto support = [type](math::Vector3 direction) {
    const double disk_support = std::sqrt(direction.x * direction.x + direction.z * direction.z);
    switch (type) {
      case scene::CsgNodeType::kSphere:
        return Length(direction);
      case scene::CsgNodeType::kCube:
        return std::max(direction.x, 0.0) + std::max(direction.y, 0.0) + std::max(direction.z, 0.0);
      case scene::CsgNodeType::kCylinder:
        return disk_support + std::max(direction.y, 0.0);
      default:
        return std::max(disk_support + direction.y, 0.0);
    }
  };
  const auto& [x, y, z] = render_from_object.rows;
  const math::Vector3 origin = {x.offset, y.offset, z.offset};
  return math::Aabb::FromPaddedCorners(
      origin - math::Vector3{support(-x.gradient), support(-y.gradient), support(-z.gradient)},
      origin + math::Vector3{support(x.gradient), support(y.gradient), support(z.gradient)});
}

kernel::Affine3f MakeAffine3f(const math::Affine& transform) {
  const auto round = [](const Row& row) {
    return kernel::Slab{ToFloats(row.gradient), static_cast<float>(-row.offset)};
  };
  const auto& [x, y, z] = transform.rows;
  return {round(x), round(y), round(z)};
}

}  // namespace tessera::accel
