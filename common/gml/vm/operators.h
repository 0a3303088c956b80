// The name, operand types and step cost of each operator.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "common/gml/vm/bytecode.h"
#include "common/gml/vm/value.h"

namespace tessera::gml {

struct OperatorSignature {
  constexpr OperatorSignature() = default;
  constexpr OperatorSignature(std::string_view operator_name,
                              std::initializer_list<ValueType> types, ValueType result = {})
      : name(operator_name), arity(types.size()), result_type(result) {
    std::ranges::copy(types, operand_type_storage.begin());
  }

  // The last element is the type of the top of the stack.
  std::span<const ValueType> operand_types() const { return {operand_type_storage.data(), arity}; }

  std::string_view name;
  std::array<ValueType, 8> operand_type_storage{};
  uint8_t arity = 0;
  ValueType result_type{};  // for arithmetic only
  // An extension is not in contest GML, so a program may bind its name.
  bool is_extension = false;
  // The cost in addition to one step, so that a step takes about the same time for all operators.
  uint8_t extra_steps = 0;
};

extern const std::array<OperatorSignature, kOpcodeCount> kOperatorSignatures;

inline const OperatorSignature& GetSignature(Opcode op) {
  return kOperatorSignatures[static_cast<size_t>(op)];
}

std::optional<Opcode> FindOperator(std::string_view name);

// Returns the type of the value that the literal instruction `op` pushes.
inline ValueType GetLiteralType(Opcode op) {
  return static_cast<ValueType>(GetOpcodeOffset(op, Opcode::kBoolean));
}

// Returns the comparison of the last operand with zero that is true when `op` has a domain error,
// or nullopt if `op` cannot fail.
inline std::optional<Opcode> GetDomainErrorTest(Opcode op) {
  if (op == Opcode::kDivi || op == Opcode::kModi) return Opcode::kEqi;
  if (op == Opcode::kSqrt) return Opcode::kLessf;
  return std::nullopt;
}

using OperandBits = std::array<int64_t, 3>;

// Returns the bits of the type-checked `operands` of an arithmetic operator, padded with copies of
// the last operand.
inline OperandBits GetOperandBits(std::span<const Value> operands) {
  if (operands[0].type() == ValueType::kPoint) {
    return std::bit_cast<OperandBits>(operands[0].point());
  }
  return {operands.front().bits(), operands.back().bits(), operands.back().bits()};
}

inline constexpr int kAlphaChannel = 3;

// Returns the result of `op`, which is kTexel, kRawtexel or kAlpha, for `texture` at (`u`, `v`).
Value SampleTexture(Opcode op, const image::Texture& texture, double u, double v);

}  // namespace tessera::gml
