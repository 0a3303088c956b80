#include "worker/accel/solid/csg_bounds.h"

#include <algorithm>

#include "common/model/model.h"
#include "worker/accel/analytic_shape.h"

namespace tessera::accel {

std::vector<math::Aabb> ComputeNodeBounds(const scene::Scene& scene) {
  std::vector<math::Aabb> boxes;
  boxes.reserve(scene.csg_nodes.size());
  for (const scene::CsgNode& node : scene.csg_nodes) {
    const scene::CsgChildren children = GetChildren(node);
    math::Aabb box;
    if (IsPrimitive(node.type)) box = ComputeShapeBounds(node.type, {});
    if (!children.empty()) box = boxes[children[0]];
    if (node.type == scene::CsgNodeType::kUnion) box.Extend(boxes[children[1]]);
    if (node.type == scene::CsgNodeType::kIntersection) box.ClipTo(boxes[children[1]]);
    if (node.type == scene::CsgNodeType::kTransformed) {
      box = TransformAabb(box, scene.transforms[node.second_operand]);
    }
    boxes.push_back(box.empty() ? math::Aabb() : box);
  }
  return boxes;
}

math::Aabb ComputeFiniteBounds(const scene::Scene& scene) {
  // Only a union's bounded operands count, but an unbounded one still matters in an intersection.
  std::vector<math::Aabb> boxes = ComputeNodeBounds(scene);
  std::vector<math::Aabb> model_boxes;
  model_boxes.reserve(scene.models.size());
  for (const auto& model : scene.models) model_boxes.push_back(model::ComputeBounds(*model));
  for (size_t index = 0; index < boxes.size(); ++index) {
    const scene::CsgNode& node = scene.csg_nodes[index];
    const scene::CsgChildren children = GetChildren(node);
    math::Aabb& box = boxes[index];
    if (IsTriangleGeometry(node.type)) {
      box = model_boxes[node.first_operand];
    } else if (node.type == scene::CsgNodeType::kTransformed) {
      box = TransformAabb(boxes[children[0]], scene.transforms[node.second_operand]);
    } else if (node.type == scene::CsgNodeType::kUnion) {
      box = boxes[children[0]];
      box.Extend(boxes[children[1]]);
    } else if (IsModifier(node.type) || node.type == scene::CsgNodeType::kDifference) {
      box = boxes[children[0]];
    }
    if (!box.is_bounded()) box = {};
  }
  return boxes.back();
}

BoundingVolume BoundingVolume::FromPrimRefs(std::span<const kernel::PrimRef> prim_refs) {
  math::Aabb box;
  for (const kernel::PrimRef& ref : prim_refs) box.Extend(ref.bounds);
  const math::Vector3 center = {box.GetCenter(0), box.GetCenter(1), box.GetCenter(2)};
  double radius = 0;
  for (const kernel::PrimRef& ref : prim_refs) {
    const auto max_distance = [&](int axis) {
      return std::max(center[axis] - ref.bounds.lower[axis], ref.bounds.upper[axis] - center[axis]);
    };
    radius = std::max(radius, math::Length({max_distance(0), max_distance(1), max_distance(2)}));
  }
  return {box, math::Affine::Translate(center) * math::Affine::Scale({radius, radius, radius})};
}

math::Aabb BoundingVolume::ComputeTransformedBounds(const math::Affine& transform) const {
  math::Aabb result = TransformAabb(box, transform);
  if (box.is_bounded()) {
    result.ClipTo(
        ComputeShapeBounds(scene::CsgNodeType::kSphere, transform * object_from_unit_sphere));
  }
  return result;
}

math::Aabb TransformAabb(const math::Aabb& box, const math::Affine& transform) {
  if (box.empty()) return {};
  if (!box.is_bounded()) return math::Aabb::Infinite();
  const math::Vector3 lower = {box.lower[0], box.lower[1], box.lower[2]};
  const math::Vector3 upper = {box.upper[0], box.upper[1], box.upper[2]};
  return ComputeShapeBounds(scene::CsgNodeType::kCube, transform * math::Affine::Translate(lower) *
                                                           math::Affine::Scale(upper - lower));
}

}  // namespace tessera::accel
