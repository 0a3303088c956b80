// GML's arithmetic operators on scalar operands.
#pragma once

#include <optional>

#include "common/gml/vm/arithmetic-inl.h"
#include "common/gml/vm/operators.h"

namespace tessera::gml {

inline int64_t EvaluateArithmeticUnchecked(Opcode op, const OperandBits& operands) {
  int64_t result = 0;
  SIMD_NAMESPACE::DispatchArithmeticOp(op, [&](auto implementation) {
    result = SIMD_NAMESPACE::ApplyArithmeticOp(implementation, {operands[0]}, {operands[1]},
                                               {operands[2]})
                 .GetFirstLane();
  });
  return result;
}

// Returns whether `last_operand` is a zero divisor, or the negative operand of a square root.
inline bool HasDomainError(Opcode op, int64_t last_operand) {
  const std::optional<Opcode> test = GetDomainErrorTest(op);
  return test && EvaluateArithmeticUnchecked(*test, {last_operand, 0, 0}) != 0;
}

// Returns nullopt on a domain error.
inline std::optional<int64_t> EvaluateArithmetic(Opcode op, const OperandBits& operands) {
  if (HasDomainError(op, operands.back())) return std::nullopt;
  return EvaluateArithmeticUnchecked(op, operands);
}

}  // namespace tessera::gml
