// The operators that create solids and lights, and accessors for the heap objects that they return.
// common/gml/scene_builder.h converts those objects to a Scene.
#pragma once

#include <cstdint>
#include <span>

#include "common/base/status.h"
#include "common/gml/vm/bytecode.h"
#include "common/gml/vm/value.h"
#include "common/math/affine.h"

namespace tessera::gml {

// A solid's values are the operands of its operator, except as noted.
enum class SolidType : uint8_t {
  kEmpty,  // the result of a singular transform, or a mesh with no triangle
  kSphere,
  kCube,
  kCylinder,
  kCone,
  kPlane,
  kModel,  // its only value is an index into Interpreter::file_values()
  kMesh,

  // In the types below, the first value is a solid.
  kUnion,
  kIntersection,
  kDifference,
  // Its only value is a solid of another type. Its reals are the 12 elements of an Affine, or a
  // translation followed by 1 or 3 scale factors.
  kTransformed,
  kGlass,
  kFinish,
  kPaint,
  kMaterial,
  kEmission,
  kLabel,
};

// Executes `opcode`, which creates a solid or a light, at `source_offset`. `operands` must have the
// types in its signature, and may be moved from. Returns kInvalidArgument if one is out of range.
absl::StatusOr<Value> ExecuteSceneOperator(Opcode opcode, SourceOffset source_offset,
                                           std::span<Value> operands);

Value MakeModelSolid(uint32_t file_index, SourceOffset source_offset);

SolidType GetSolidType(const Value& solid);

// Returns the position of the operator that created `value`, which is a light or a solid. For a
// solid that records none, such as a union, it is the position of its first operand.
SourceOffset GetSourceOffset(const Value& value);

math::Affine GetTransform(const Value& transformed_solid);

// Returns the operator that created `light`, whose values are that operator's operands. Cameras and
// the other items of the array that `render` takes also have the type of a light.
inline Opcode GetLightOperator(const Value& light) {
  return static_cast<Opcode>(light.object().tag());
}

// Returns the camera-from-world transform of a camera at `eye` that looks at `target`, or
// kInvalidArgument if the arguments do not determine an orientation.
absl::StatusOr<math::Affine> MakeLookAtTransform(math::Vector3 eye, math::Vector3 target,
                                                 math::Vector3 up);

// Returns the camera-from-world transform of a result of `camera`.
math::Affine GetCameraTransform(const Value& camera);

}  // namespace tessera::gml
