#include "common/gml/vm/scene_operators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "common/gml/vm/operators.h"
#include "common/gml/vm/runtime_error.h"

namespace tessera::gml {
namespace {

// The tag of a leaf is its source offset, which kMaxSourceBytes bounds, above its SolidType. The
// tag of any other solid is its SolidType and these flags.
constexpr int kLeafTypeBits = 3;
constexpr uint32_t kInnerNodeFlag = 1U << 31;
constexpr uint32_t kTrianglesFlag = 1U << 30;

template <typename Enum>
Enum AddOffset(Enum first, int offset) {
  return static_cast<Enum>(static_cast<int>(first) + offset);
}

bool IsLeaf(const Value& solid) { return (solid.object().tag() & kInnerNodeFlag) == 0; }

bool ContainsTriangles(const Value& value) {
  if (value.type() != ValueType::kSolid) return false;
  return IsLeaf(value) ? GetSolidType(value) >= SolidType::kModel
                       : (value.object().tag() & kTrianglesFlag) != 0;
}

Value MakeLeaf(SolidType type, SourceOffset source_offset, std::span<Value> values) {
  return Value::Allocate(ValueType::kSolid,
                         (source_offset << kLeafTypeBits) | static_cast<uint32_t>(type), values);
}

Value MakeInnerNode(SolidType type, std::span<Value> values, std::span<const double> reals = {}) {
  const uint32_t flags =
      kInnerNodeFlag | (std::ranges::any_of(values, ContainsTriangles) ? kTrianglesFlag : 0);
  return Value::Allocate(ValueType::kSolid, flags | static_cast<uint32_t>(type), values, reals);
}

// Composes `transform` with any transform that `solid` already has, so that chains do not form.
Value TransformSolid(Value solid, math::Affine transform) {
  if (GetSolidType(solid) == SolidType::kTransformed) {
    transform = transform * GetTransform(solid);
    solid = solid.object().values()[0];
  }
  const auto& [x, y, z] = transform.rows;
  if (x.gradient == math::Vector3{x.gradient.x, 0, 0} &&
      y.gradient == math::Vector3{0, y.gradient.y, 0} &&
      z.gradient == math::Vector3{0, 0, z.gradient.z}) {
    const std::array reals = {x.offset,     y.offset,     z.offset,
                              x.gradient.x, y.gradient.y, z.gradient.z};
    const bool is_uniform = x.gradient.x == y.gradient.y && x.gradient.x == z.gradient.z;
    return MakeInnerNode(SolidType::kTransformed, {&solid, 1},
                         std::span(reals).first(is_uniform ? 4 : 6));
  }
  return MakeInnerNode(SolidType::kTransformed, {&solid, 1}, transform.ToElements());
}

Value ScaleSolid(Value solid, math::Vector3 factors, SourceOffset source_offset) {
  // After composition, rounding could make a singular matrix invertible.
  if (factors.x == 0 || factors.y == 0 || factors.z == 0) {
    return MakeLeaf(SolidType::kEmpty, source_offset, {});
  }
  return TransformSolid(std::move(solid), math::Affine::Scale(factors));
}

absl::StatusOr<math::Affine> MakeCameraTransform(std::span<const Value> operands) {
  return MakeLookAtTransform(operands[0].point(), operands[1].point(), operands[2].point());
}

bool IsFiniteOperand(const Value& value) {
  if (value.type() == ValueType::kPoint) return IsFinite(value.point());
  return value.type() != ValueType::kReal || std::isfinite(value.real());
}

// Checks that all `elements`, of an array operand of `opcode`, are finite and of `type`.
absl::Status CheckElements(Opcode opcode, std::span<const Value> elements, ValueType type) {
  for (const Value& element : elements) {
    if (element.type() == type && IsFiniteOperand(element)) continue;
    return InvalidArgumentError("`{}` expects an array of {}s, but found {} at index {}",
                                GetSignature(opcode).name, GetTypeName(type),
                                element.type() == type ? "infinity or NaN" : FormatValue(element),
                                &element - elements.data());
  }
  return absl::OkStatus();
}

absl::Status CheckMesh(std::span<const Value> points, std::span<const Value> indices) {
  RETURN_IF_ERROR(CheckElements(Opcode::kMesh, points, ValueType::kPoint));
  RETURN_IF_ERROR(CheckElements(Opcode::kMesh, indices, ValueType::kInteger));
  if (indices.size() % 3 != 0) {
    return InvalidArgumentError("`mesh` expects 3 indices for each triangle, but found {} indices",
                                indices.size());
  }
  for (const Value& index : indices) {
    if (static_cast<uint64_t>(index.integer()) < points.size()) continue;
    return InvalidArgumentError(
        "`mesh` expects indices within an array of {} points, but found {} in triangle {}",
        points.size(), index.integer(), (&index - indices.data()) / 3);
  }
  return absl::OkStatus();
}

absl::StatusOr<Value> ApplyMatrix(Value solid, std::span<const Value> elements,
                                  SourceOffset source_offset) {
  if (elements.size() != math::Affine::kElementCount) {
    return InvalidArgumentError(
        "`transform` expects an array of 12 reals, in 3 rows of 4, but found an array of {}",
        elements.size());
  }
  RETURN_IF_ERROR(CheckElements(Opcode::kTransform, elements, ValueType::kReal));
  std::array<double, math::Affine::kElementCount> reals;
  std::ranges::transform(elements, reals.begin(), &Value::real);
  const math::Affine transform = math::Affine::FromElements(reals);
  return transform.Inverse() ? TransformSolid(std::move(solid), transform)
                             : MakeLeaf(SolidType::kEmpty, source_offset, {});
}

absl::Status CheckOperandRanges(Opcode opcode, std::span<const Value> operands) {
  const auto require = [&](bool condition, std::string_view expected, auto actual) {
    return condition ? absl::OkStatus()
                     : InvalidArgumentError("`{}` expects {}, but found {}",
                                            GetSignature(opcode).name, expected, actual);
  };
  const auto require_positive = [&](int index, std::string_view expected, bool allows_zero) {
    const double value = operands[index].real();
    if (value > 0 || (allows_zero && value == 0)) return absl::OkStatus();
    return require(false, expected, fmt::format("{:#}", value));
  };
  switch (opcode) {
    case Opcode::kIntersect:
    case Opcode::kDifference:
      return require(std::ranges::none_of(operands, ContainsTriangles), "solids with an inside",
                     "a mesh or a model, which has none");
    case Opcode::kGlass:
      return require_positive(2, "an index of refraction above 0", false);
    case Opcode::kCamera:
      return MakeCameraTransform(operands).status();
    case Opcode::kMesh:
      return CheckMesh(operands[0].object().values(), operands[1].object().values());
    case Opcode::kEmission: {
      const double minimum = std::ranges::min(operands[1].object().reals());
      return require(minimum >= 0, "a color with no negative component", minimum);
    }
    case Opcode::kEnvironment:
      return require_positive(2, "a strength of at least 0", true);
    case Opcode::kLens:
      RETURN_IF_ERROR(require_positive(0, "a radius of at least 0", true));
      return require_positive(1, "a focus distance above 0", false);
    case Opcode::kOrthographic:
      return require_positive(0, "a height above 0", false);
    case Opcode::kPathtracer:
      return require(operands[0].integer() > 0, "at least 1 sample", operands[0].integer());
    default:
      return absl::OkStatus();
  }
}

}  // namespace

absl::StatusOr<Value> ExecuteSceneOperator(Opcode opcode, SourceOffset source_offset,
                                           std::span<Value> operands) {
  if (!std::ranges::all_of(operands, IsFiniteOperand)) {
    return InvalidArgumentError("`{}` expects finite numbers, but found infinity or NaN",
                                GetSignature(opcode).name);
  }
  RETURN_IF_ERROR(CheckOperandRanges(opcode, operands));
  const auto real = [&](int index) { return operands[index].real(); };
  // A light, and a modifier with a shader, store their source offset as their only real.
  const std::array position = {static_cast<double>(source_offset)};
  switch (opcode) {
    case Opcode::kSphere:
    case Opcode::kCube:
    case Opcode::kCylinder:
    case Opcode::kCone:
    case Opcode::kPlane:
      return MakeLeaf(AddOffset(SolidType::kSphere, GetOpcodeOffset(opcode, Opcode::kSphere)),
                      source_offset, operands);
    case Opcode::kMesh:
      return MakeLeaf(operands[1].object().values().empty() ? SolidType::kEmpty : SolidType::kMesh,
                      source_offset, operands);
    case Opcode::kUnion:
    case Opcode::kIntersect:
    case Opcode::kDifference:
      return MakeInnerNode(AddOffset(SolidType::kUnion, GetOpcodeOffset(opcode, Opcode::kUnion)),
                           operands);
    case Opcode::kTranslate:
      return TransformSolid(std::move(operands[0]),
                            math::Affine::Translate({real(1), real(2), real(3)}));
    case Opcode::kScale:
      return ScaleSolid(std::move(operands[0]), {real(1), real(2), real(3)}, source_offset);
    case Opcode::kUscale:
      return ScaleSolid(std::move(operands[0]), {real(1), real(1), real(1)}, source_offset);
    case Opcode::kRotatex:
    case Opcode::kRotatey:
    case Opcode::kRotatez:
      return TransformSolid(
          std::move(operands[0]),
          math::Affine::Rotate(GetOpcodeOffset(opcode, Opcode::kRotatex), real(1)));
    case Opcode::kTransform:
      return ApplyMatrix(std::move(operands[0]), operands[1].object().values(), source_offset);
    case Opcode::kGlass:
      return MakeInnerNode(SolidType::kGlass, operands);
    case Opcode::kFinish:
      return MakeInnerNode(SolidType::kFinish, operands);
    case Opcode::kPaint:
      return MakeInnerNode(SolidType::kPaint, operands, position);
    case Opcode::kMaterial:
      return MakeInnerNode(SolidType::kMaterial, operands, position);
    case Opcode::kEmission:
      return MakeInnerNode(SolidType::kEmission, operands);
    case Opcode::kLabel:
      return MakeInnerNode(SolidType::kLabel, operands);
    default:
      return Value::Allocate(ValueType::kLight, static_cast<uint32_t>(opcode), operands, position);
  }
}

Value MakeModelSolid(uint32_t file_index, SourceOffset source_offset) {
  Value index = Value::FromInteger(file_index);
  return MakeLeaf(SolidType::kModel, source_offset, {&index, 1});
}

SolidType GetSolidType(const Value& solid) {
  return static_cast<SolidType>(solid.object().tag() % (IsLeaf(solid) ? 1 << kLeafTypeBits : 256));
}

SourceOffset GetSourceOffset(const Value& value) {
  const Value* current = &value;
  while (current->type() == ValueType::kSolid) {
    if (IsLeaf(*current)) return current->object().tag() >> kLeafTypeBits;
    if (current->object().reals().size() == 1) break;
    current = current->object().values().data();
  }
  return static_cast<SourceOffset>(current->object().reals()[0]);
}

math::Affine GetTransform(const Value& transformed_solid) {
  const std::span<const double> reals = transformed_solid.object().reals();
  if (reals.size() == math::Affine::kElementCount) return math::Affine::FromElements(reals);
  const auto scale = [&](size_t axis) { return reals[std::min(3 + axis, reals.size() - 1)]; };
  return {
      {{{{scale(0), 0, 0}, reals[0]}, {{0, scale(1), 0}, reals[1]}, {{0, 0, scale(2)}, reals[2]}}}};
}

absl::StatusOr<math::Affine> MakeLookAtTransform(math::Vector3 eye, math::Vector3 target,
                                                 math::Vector3 up) {
  const math::Vector3 forward = Normalize(target - eye);
  if (!IsFinite(forward)) {
    return InvalidArgumentError("`camera` expects a target that differs from the eye");
  }
  const math::Vector3 unnormalized_right = Cross(Normalize(up), forward);
  if (!IsFinite(unnormalized_right) || Length(unnormalized_right) < 1e-9) {
    return InvalidArgumentError(
        "`camera` expects an up direction that is not parallel to the view, nor zero");
  }
  const math::Vector3 right = Normalize(unnormalized_right);
  return math::Affine{{{{right}, {Cross(forward, right)}, {forward}}}} *
         math::Affine::Translate(-eye);
}

math::Affine GetCameraTransform(const Value& camera) {
  return MakeCameraTransform(camera.object().values()).value();
}

}  // namespace tessera::gml
