// The nodes of a scene's CSG graph, a DAG in which a subtree can have several parents.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tessera::scene {

// The values are serialized.
enum class CsgNodeType : uint8_t {
  kEmpty,
  kSphere,
  kCube,
  kCylinder,
  kCone,
  kPlane,
  kUnion,
  kIntersection,
  kDifference,
  kTransformed,
  kGlass,
  kFinish,
  kPaint,
  kMaterial,
  kEmission,
  kLabel,
  kModel,
  kMesh,
};

inline bool IsPrimitive(CsgNodeType type) {
  return type >= CsgNodeType::kSphere && type <= CsgNodeType::kPlane;
}

inline bool IsBooleanOperation(CsgNodeType type) {
  return type >= CsgNodeType::kUnion && type <= CsgNodeType::kDifference;
}

// A modifier changes the transform or the material of its only child.
inline bool IsModifier(CsgNodeType type) {
  return type >= CsgNodeType::kTransformed && type <= CsgNodeType::kLabel;
}

// Triangles have no inside, so such a node is never below an intersection or a difference.
inline bool IsTriangleGeometry(CsgNodeType type) {
  return type == CsgNodeType::kModel || type == CsgNodeType::kMesh;
}

// The operands index these members of Scene:
//
//   type                 first_operand   second_operand
//   a primitive          shaders         unused; see `source_offset`
//   a Boolean operation  csg_nodes       csg_nodes
//   kTransformed         csg_nodes       transforms
//   kGlass               csg_nodes       dielectrics
//   kFinish              csg_nodes       finishes
//   kPaint               csg_nodes       shaders
//   kMaterial            csg_nodes       shaders
//   kEmission            csg_nodes       emissions
//   kLabel               csg_nodes       labels
//   kModel               models          unused; see `source_offset`
//   kMesh                models          shaders; the model is one mesh, whose material it replaces
struct CsgNode {
  uint32_t first_operand = 0;
  union {
    uint32_t second_operand = 0;
    // Locates a primitive or a model in the source, for diagnostics. It is not serialized.
    uint32_t source_offset;
  };
  CsgNodeType type = CsgNodeType::kEmpty;
};

// A range of at most two indices into Scene::csg_nodes.
struct CsgChildren {
  const uint32_t* begin() const { return indices.data(); }
  const uint32_t* end() const { return indices.data() + count; }
  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  uint32_t operator[](size_t index) const { return indices[index]; }

  std::array<uint32_t, 2> indices{};
  uint32_t count = 0;
};

// Returns the children of `node`, from left to right.
inline CsgChildren GetChildren(const CsgNode& node) {
  if (IsBooleanOperation(node.type)) return {{node.first_operand, node.second_operand}, 2};
  if (IsModifier(node.type)) return {{node.first_operand}, 1};
  return {};
}

}  // namespace tessera::scene
