#include "worker/accel/mesh/top_level.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace tessera::accel {
namespace {

// The padding covers the rounding of a ray on its way to object space.
VectorBox ComputeRenderSpaceBounds(const BottomLevel& level,
                                   const math::Affine& render_from_object) {
  VectorBox bounds = VectorBox::MakeEmpty();
  for (const math::Aabb& box : level.bounds) {
    VectorBox transformed{};
    for (int axis = 0; axis < 3; ++axis) {
      const auto& [gradient, offset] = render_from_object.rows[axis];
      double lower = offset;
      double upper = offset;
      double magnitude = std::abs(offset);
      for (int column = 0; column < 3; ++column) {
        const double first = gradient[column] * box.lower[column];
        const double second = gradient[column] * box.upper[column];
        lower += std::min(first, second);
        upper += std::max(first, second);
        magnitude += std::max(std::abs(first), std::abs(second));
      }
      // The order of the arguments replaces NaN too.
      const auto clamp = [](double x) {
        return static_cast<float>(
            std::min<double>(math::kMaxRayDistance, std::max<double>(-math::kMaxRayDistance, x)));
      };
      transformed.lower[axis] = clamp(lower - magnitude * 0x1p-22);
      transformed.upper[axis] = clamp(upper + magnitude * 0x1p-22);
    }
    bounds.Extend(transformed.lower);
    bounds.Extend(transformed.upper);
  }
  return bounds;
}

}  // namespace

kernel::Matrix3f NormalizeLinearPart(const math::Affine& transform) {
  double largest = 0;
  for (const auto& [gradient, offset] : transform.rows)
    largest = std::max({largest, std::abs(gradient.x), std::abs(gradient.y), std::abs(gradient.z)});
  const auto& [x, y, z] = transform.rows;
  return {ToFloats(x.gradient / largest), ToFloats(y.gradient / largest),
          ToFloats(z.gradient / largest)};
}

kernel::Matrix3f NormalizeTransposedLinearPart(const math::Affine& transform) {
  kernel::Matrix3f matrix = NormalizeLinearPart(transform);
  std::swap(matrix[0][1], matrix[1][0]);
  std::swap(matrix[0][2], matrix[2][0]);
  std::swap(matrix[1][2], matrix[2][1]);
  return matrix;
}

void TopLevelBuilder::AddPlacement(const BottomLevel& level, const math::Affine& render_from_object,
                                   int32_t first_instance, uint8_t surface_kinds) {
  const std::optional<math::Affine> object_from_render = render_from_object.Inverse();
  if (!object_from_render) return;
  Array<Array<double, 4>, 4> columns{};
  for (int row = 0; row < 3; ++row) {
    const auto& [gradient, offset] = object_from_render->rows[row];
    for (int column = 0; column < 3; ++column) columns[column][row] = gradient[column];
    columns[3][row] = offset;
  }
  items_.push_back(
      BuildItem::Create(ComputeRenderSpaceBounds(level, render_from_object), placements_.size()));
  placements_.push_back({.object_from_render = columns,
                         .bvh = level.GetView(),
                         .first_instance = first_instance,
                         .surface_kinds = surface_kinds,
                         .normal_matrix = NormalizeTransposedLinearPart(*object_from_render),
                         .origin = ToFloats(render_from_object * math::Vector3{})});
  max_bottom_depth_ = std::max(max_bottom_depth_, level.tree.depth);
}

void TopLevelBuilder::Build(MeshStorage& storage, kernel::TriangleScene& view) {
  if (items_.empty()) return;
  MeshBvhTree tree = BuildMeshBvhTree(items_, 1);
  storage.top_level_nodes = std::move(tree.nodes);
  storage.placements.reserve(items_.size());
  for (const BuildItem& item : items_) {
    storage.placements.push_back(placements_[item.GetIndex()]);
    view.surface_kinds |= storage.placements.back().surface_kinds;
  }
  view.top_level_nodes = storage.top_level_nodes.data();
  view.placements = storage.placements;
  view.max_depth = tree.depth + max_bottom_depth_;
}

}  // namespace tessera::accel
