#include "worker/accel/solid/primitive_builder.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "worker/accel/solid/polytope_bounds.h"

namespace tessera::accel {

PrimitiveBuilder::PrimitiveBuilder(CompiledScene& compiled)
    : compiled_scene_(compiled),
      scene_(*compiled.scene),
      always_needs_uv_(
          scene_.needs_uv ||
          std::ranges::any_of(compiled.shaders.bindings, [](const kernel::ShaderBinding& shader) {
            return shader.is_metallic_roughness &&
                   shader.program_index != kernel::ShaderBinding::kConstant;
          })) {}

bool PrimitiveBuilder::AddConvexNode(uint32_t node_index, bool is_complement,
                                     const InheritedAttributes& attributes,
                                     ConvexIntersection& term) {
  operands_ = {{node_index, is_complement, attributes}};
  while (!operands_.empty()) {
    Operand& operand = operands_.back();
    const scene::CsgNode& node = scene_.csg_nodes[operand.node_index];
    uint32_t& object_id = operand.attributes.surface.object_id;
    const uint32_t first_id = object_id + GetIdOffset(scene_, operand.node_index, 0);
    if (IsModifier(node.type)) {
      ApplyModifier(node, operand.attributes, scene_, solids_->transforms);
      object_id = first_id;
      operand.node_index = GetChildren(node)[0];
    } else if (IsBooleanOperation(node.type)) {
      const scene::CsgChildren children = GetChildren(node);
      object_id += GetIdOffset(scene_, operand.node_index, 1);
      operand.node_index = children[1];
      operand.is_complement = node.type == scene::CsgNodeType::kDifference;
      operands_.push_back({children[0], false, operand.attributes});
      operands_.back().attributes.surface.object_id = first_id;
    } else {
      object_id = first_id;
      if (!AddPrimitive(operand, term) && !operand.is_complement) return false;
      operands_.pop_back();
    }
  }
  return !term.bounds.empty();
}

void PrimitiveBuilder::AppendPrimitive(const kernel::DoubleAnalyticShape& shape,
                                       int32_t shader_index,
                                       const kernel::PrimitiveShadingData& shading_data,
                                       ConvexIntersection& term) {
  const auto [rounded, residual] = SplitShapePrecision(shape);
  solids_->primitives.push_back(
      {.shape = rounded,
       .next_in_term = std::exchange(term.last_primitive, primitive_count()),
       .shader_index = shader_index});
  solids_->shading_data.push_back(shading_data);
  solids_->residuals.push_back(residual);
}

void PrimitiveBuilder::AddUniverse(uint32_t node_index, ConvexIntersection& term) {
  AppendPrimitive(MakeUniverseShape(term.bounds), kernel::kInvalidIndex,
                  {.solid_index = FindLeftmostLeaf(node_index)}, term);
}

bool PrimitiveBuilder::AddInstance(uint32_t node_index, int32_t prototype_index,
                                   const InheritedAttributes& attributes,
                                   ConvexIntersection& term) {
  const std::optional<math::Affine> object_from_render = attributes.render_from_object.Inverse();
  if (!object_from_render) return false;
  AppendPrimitive(MakeInstanceShape(*object_from_render), attributes.paint_shader,
                  {kernel::kInvalidIndex, attributes.paint_transform, attributes.surface,
                   prototype_index, FindLeftmostLeaf(node_index)},
                  term);
  return true;
}

uint32_t PrimitiveBuilder::FindLeftmostLeaf(uint32_t node_index) {
  for (uint32_t next = leftmost_leaves_.size(); next <= node_index; ++next) {
    const scene::CsgChildren children = GetChildren(scene_.csg_nodes[next]);
    leftmost_leaves_.push_back(children.empty() ? next : leftmost_leaves_[children[0]]);
  }
  return leftmost_leaves_[node_index];
}

bool PrimitiveBuilder::AddPrimitive(const Operand& operand, ConvexIntersection& term) {
  const scene::CsgNode& node = scene_.csg_nodes[operand.node_index];
  const InheritedAttributes& attributes = operand.attributes;
  const std::optional<math::Affine> object_from_render = attributes.render_from_object.Inverse();
  if (!IsPrimitive(node.type) || !object_from_render) return false;

  const bool is_painted = attributes.paint_shader != kernel::kInvalidIndex;
  const bool needs_uv =
      always_needs_uv_ ||
      (!is_painted && compiled_scene_.shaders.bindings[node.first_operand].program_index !=
                          kernel::ShaderBinding::kConstant);
  AppendPrimitive(
      MakeAnalyticShape(node.type, *object_from_render, operand.is_complement),
      is_painted ? attributes.paint_shader : static_cast<int32_t>(node.first_operand),
      {needs_uv ? AddTransform(*object_from_render, solids_->transforms) : kernel::kInvalidIndex,
       attributes.paint_transform, attributes.surface, kernel::kInvalidIndex, operand.node_index},
      term);
  if (adds_lights_ && attributes.surface.emission != kernel::kInvalidIndex) {
    solids_->shading_data.back().light = compiled_scene_.light_table.AddSolid(
        node.type, attributes.render_from_object, scene_.emissions[attributes.surface.emission]);
  }
  term.has_half_space |= node.type == scene::CsgNodeType::kPlane;
  term.bounds.ClipTo(ComputeShapeBounds(node.type, attributes.render_from_object));
  return true;
}

math::Aabb PrimitiveBuilder::ComputeBounds(const ConvexIntersection& term) const {
  if (!term.has_half_space) return term.bounds;
  // Any subset of the half-spaces gives a conservative bound, so a large set is sampled.
  constexpr size_t kMaxHalfSpaces = 48;
  constexpr int kMaxVisitedPrimitives = 4096;
  std::vector<kernel::Slab> half_spaces;
  int32_t primitive_index = term.last_primitive;
  for (int i = 0; i < kMaxVisitedPrimitives && primitive_index != kernel::kInvalidIndex;
       ++i, primitive_index = solids_->primitives[primitive_index].next_in_term) {
    const kernel::AnalyticShape& shape = solids_->primitives[primitive_index].shape;
    if (shape.type != kernel::ShapeType::kHalfSpace || !std::isfinite(shape.slabs[0].low)) {
      continue;
    }
    half_spaces.push_back(shape.slabs[0]);
  }
  const size_t count = half_spaces.size();
  for (size_t i = 0; count > kMaxHalfSpaces && i < kMaxHalfSpaces; ++i) {
    half_spaces[i] = half_spaces[i * count / kMaxHalfSpaces];
  }
  return ComputePolytopeBounds(term.bounds,
                               std::span(half_spaces).first(std::min(count, kMaxHalfSpaces)));
}

}  // namespace tessera::accel
