#include "common/gml/vm/verifier.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <vector>

namespace tessera::gml {
namespace {

bool HasValidOperand(const Instruction& instruction, const Function& function,
                     const FunctionTable& functions) {
  const auto index = static_cast<uint64_t>(instruction.operand);
  switch (instruction.opcode) {
    case Opcode::kBoolean:
      return instruction.operand == 0 || instruction.operand == -1;
    case Opcode::kLocal:
    case Opcode::kBind:
      return index < function.slot_count;
    case Opcode::kCaptured:
      return index < function.captures.size();
    case Opcode::kClosure:
      return index < functions.size() &&
             std::ranges::all_of(
                 functions[index].captures,
                 [&](VariableRef capture) {
                   return capture.index <
                          (capture.is_captured ? function.captures.size() : function.slot_count);
                 });
    default:
      return static_cast<int>(instruction.opcode) < kOpcodeCount;
  }
}

bool IsProperlyNested(const std::vector<Instruction>& code) {
  // The opening instruction of each enclosing array or branch arm, innermost last.
  std::vector<const Instruction*> openers;
  const auto is_innermost = [&](Opcode opener) {
    return !openers.empty() && openers.back()->opcode == opener;
  };
  for (const Instruction& instruction : code) {
    const int64_t index = &instruction - code.data();
    while (is_innermost(Opcode::kJump) && openers.back()->operand == index) openers.pop_back();
    switch (instruction.opcode) {
      case Opcode::kBeginArray:
      case Opcode::kBranch:
        openers.push_back(&instruction);
        break;
      case Opcode::kEndArray:
        if (!is_innermost(Opcode::kBeginArray)) return false;
        openers.pop_back();
        break;
      case Opcode::kJump:
        if (!is_innermost(Opcode::kBranch) || openers.back()->operand != index + 1) return false;
        openers.back() = &instruction;
        break;
      case Opcode::kReturn:
        return openers.empty() && &instruction == &code.back();
      default:
        break;
    }
  }
  return false;
}

// Returns whether at most one kClosure instruction refers to each function. The budget is checked
// only at calls and returns, so straight-line code could otherwise copy a long capture list
// repeatedly without limit.
bool HasUniqueClosureSites(const FunctionTable& functions) {
  absl::flat_hash_set<int64_t> function_indices;
  for (const Function& function : functions) {
    for (const Instruction& instruction : function.code) {
      if (instruction.opcode == Opcode::kClosure &&
          !function_indices.insert(instruction.operand).second) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

bool VerifyBytecode(const FunctionTable& functions) {
  const auto is_valid = [&](const Function& function) {
    return function.slot_count <= function.code.size() && IsProperlyNested(function.code) &&
           std::ranges::all_of(function.code, [&](const Instruction& instruction) {
             return HasValidOperand(instruction, function, functions);
           });
  };
  return HasUniqueClosureSites(functions) && std::ranges::all_of(functions, is_valid);
}

}  // namespace tessera::gml
