#include "common/gml/vm/optimizer.h"

#include <cstddef>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "common/gml/vm/operators.h"

namespace tessera::gml {
namespace {

bool IsJump(Opcode op) { return op == Opcode::kBranch || op == Opcode::kJump; }

// Returns the type that `op` pushes, if operands of the right types are all that it needs to
// succeed.
std::optional<ValueType> GetInfallibleResultType(Opcode op) {
  if (op <= Opcode::kTexture) return GetLiteralType(op);
  if (IsArithmetic(op) && !GetDomainErrorTest(op)) return GetSignature(op).result_type;
  switch (op) {
    case Opcode::kClosure:
      return ValueType::kClosure;
    case Opcode::kEndArray:
      return ValueType::kArray;
    case Opcode::kPoint:
    case Opcode::kTexel:
      return ValueType::kPoint;
    case Opcode::kFrame:
    case Opcode::kLength:
      return ValueType::kInteger;
    case Opcode::kTime:
    case Opcode::kGetx:
    case Opcode::kGety:
    case Opcode::kGetz:
      return ValueType::kReal;
    default:
      return std::nullopt;
  }
}

// Between ResolveReads and AllocateSlots, a read of a slot holds the index of its kBind in the
// original code instead of the slot's index.
class FunctionOptimizer {
 public:
  FunctionOptimizer(FunctionTable& functions, Function& function)
      : functions_(functions),
        function_(function),
        code_(function.code),
        annotations_(code_.size()) {}

  void Run() {
    ResolveReads();
    MarkDeadBindings();
    RenumberCaptures();
    AllocateSlots();
    CompactCode();
  }

 private:
  struct Annotation {
    bool is_jump_target = false;
    bool is_dead = false;
    // The remaining fields apply only to a kBind.
    uint32_t read_count = 0;
    uint32_t slot = 0;
    uint32_t branch_depth = 0;
  };

  // Calls `visit(index)` for each slot, or else each capture, that `instruction` reads, and
  // replaces the index with the result.
  template <typename Visitor>
  void RewriteReads(Instruction& instruction, bool is_captured, Visitor visit) {
    if (instruction.opcode == (is_captured ? Opcode::kCaptured : Opcode::kLocal)) {
      instruction.operand = visit(static_cast<uint32_t>(instruction.operand));
    } else if (instruction.opcode == Opcode::kClosure) {
      for (VariableRef& variable : functions_[instruction.operand].captures) {
        if (variable.is_captured == is_captured) variable.index = visit(variable.index);
      }
    }
  }

  // Scope is lexical, so a read refers to the nearest preceding kBind of its slot.
  void ResolveReads() {
    std::vector<uint32_t> bind_index_by_slot(function_.slot_count);
    for (uint32_t index = 0; index < code_.size(); ++index) {
      Instruction& instruction = code_[index];
      RewriteReads(instruction, false, [&](uint32_t slot) { return bind_index_by_slot[slot]; });
      if (instruction.opcode == Opcode::kBind) bind_index_by_slot[instruction.operand] = index;
      if (IsJump(instruction.opcode)) annotations_[instruction.operand].is_jump_target = true;
    }
  }

  // Iterates backward, so that a binding that only dead bindings read is dead too.
  void MarkDeadBindings() {
    for (size_t index = code_.size(); index-- > 0;) {
      if (annotations_[index].is_dead) continue;
      RewriteReads(code_[index], false, [&](uint32_t bind_index) {
        ++annotations_[bind_index].read_count;
        return bind_index;
      });
      if (code_[index].opcode != Opcode::kBind || annotations_[index].read_count > 0) continue;
      for (size_t dead_index = FindInfallibleExpression(index).value_or(index + 1);
           dead_index <= index; ++dead_index) {
        annotations_[dead_index].is_dead = true;
      }
    }
  }

  // Returns the start of the instructions before `end` that push exactly one value, pop none and
  // cannot fail.
  std::optional<size_t> FindInfallibleExpression(size_t end) const {
    struct Operand {
      std::optional<ValueType> type;  // empty if any type is valid
      bool is_element_list = false;
    };
    std::vector<Operand> pending_operands = {Operand()};
    size_t start = end;
    while (!pending_operands.empty()) {
      if (start == 0 || annotations_[start].is_jump_target) return std::nullopt;
      const Opcode op = code_[--start].opcode;
      const Operand expected = pending_operands.back();
      if (!expected.is_element_list || op == Opcode::kBeginArray) pending_operands.pop_back();
      if (expected.is_element_list && op == Opcode::kBeginArray) continue;
      if (!expected.type && (op == Opcode::kLocal || op == Opcode::kCaptured)) continue;

      const std::optional<ValueType> type = GetInfallibleResultType(op);
      if (!type || (expected.type && type != expected.type)) return std::nullopt;
      if (op == Opcode::kEndArray) pending_operands.push_back({std::nullopt, true});
      for (const ValueType operand : GetSignature(op).operand_types()) {
        pending_operands.push_back({operand});
      }
    }
    return start;
  }

  void RenumberCaptures() {
    constexpr uint32_t kUnused = std::numeric_limits<uint32_t>::max();
    const std::vector<VariableRef> original = std::exchange(function_.captures, {});
    std::vector<uint32_t> new_indices(original.size(), kUnused);
    for (size_t index = 0; index < code_.size(); ++index) {
      if (annotations_[index].is_dead) continue;
      RewriteReads(code_[index], true, [&](uint32_t capture) {
        if (new_indices[capture] == kUnused) {
          new_indices[capture] = function_.captures.size();
          function_.captures.push_back(original[capture]);
        }
        return new_indices[capture];
      });
    }
  }

  // A slot is reused after its last read, but not within a branch that began after its kBind: the
  // shader compiler runs the arms in any order, and does not restore slots between them.
  void AllocateSlots() {
    struct Branch {
      size_t end;
      std::vector<uint32_t> released_slots;
    };
    std::vector<Branch> branches;
    std::vector<uint32_t> free_slots;
    const auto release_slot = [&](const Annotation& bind) {
      (bind.branch_depth == branches.size() ? free_slots
                                            : branches[bind.branch_depth].released_slots)
          .push_back(bind.slot);
    };
    function_.slot_count = 0;
    for (size_t index = 0; index < code_.size(); ++index) {
      for (; !branches.empty() && branches.back().end == index; branches.pop_back()) {
        const std::vector<uint32_t>& released = branches.back().released_slots;
        free_slots.insert(free_slots.end(), released.begin(), released.end());
      }
      Instruction& instruction = code_[index];
      Annotation& annotation = annotations_[index];
      if (annotation.is_dead) continue;
      RewriteReads(instruction, false, [&](uint32_t bind_index) {
        Annotation& bind = annotations_[bind_index];
        if (--bind.read_count == 0) release_slot(bind);
        return bind.slot;
      });
      if (instruction.opcode == Opcode::kBranch) {
        branches.push_back({static_cast<size_t>(code_[instruction.operand - 1].operand), {}});
      }
      if (instruction.opcode != Opcode::kBind) continue;
      if (free_slots.empty()) free_slots.push_back(function_.slot_count++);
      instruction.operand = annotation.slot = free_slots.back();
      annotation.branch_depth = branches.size();
      if (annotation.read_count > 0) free_slots.pop_back();
    }
  }

  void CompactCode() {
    std::vector<uint32_t> new_indices(code_.size());
    uint32_t live_count = 0;
    for (size_t index = 0; index < code_.size(); ++index) {
      new_indices[index] = live_count;
      if (!annotations_[index].is_dead) code_[live_count++] = code_[index];
    }
    code_.resize(live_count);
    for (Instruction& instruction : code_) {
      if (IsJump(instruction.opcode)) instruction.operand = new_indices[instruction.operand];
    }
  }

  FunctionTable& functions_;
  Function& function_;
  std::vector<Instruction>& code_;
  std::vector<Annotation> annotations_;  // one for each instruction of the original code
};

}  // namespace

void OptimizeFunction(FunctionTable& functions, uint32_t function_index) {
  FunctionOptimizer(functions, functions[function_index]).Run();
}

}  // namespace tessera::gml
