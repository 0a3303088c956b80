#include "worker/shader/partial_evaluator.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/gml/vm/interpreter.h"
#include "common/gml/vm/operators.h"
#include "common/image/texture.h"

namespace tessera::shader {
namespace {

using gml::Instruction;
using gml::Opcode;
using gml::ValueType;

// The limit on instructions executed plus values copied.
constexpr size_t kMaxWork = 500'000;

class PartialEvaluator {
 public:
  PartialEvaluator(const gml::FunctionTable& functions, size_t max_recursion, ShaderIr& ir,
                   SymbolicHeap& heap)
      : functions_(functions), max_recursion_(max_recursion), ir_(ir), heap_(heap) {}

  std::optional<PartialEvaluationResult> EvaluateShader(const SymbolicValue& closure,
                                                        gml::ShaderKind shader_kind) {
    const NodeId u = ShaderIr::GetInputNode(IrInput::kU);
    const NodeId v = ShaderIr::GetInputNode(IrInput::kV);
    if (shader_kind == gml::ShaderKind::kSurface) {
      stack_ = {MakeScalar(ValueType::kInteger, ShaderIr::GetInputNode(IrInput::kFace)),
                MakeScalar(ValueType::kReal, u), MakeScalar(ValueType::kReal, v)};
    } else {
      stack_ = {MakePoint({u, v, ShaderIr::GetInputNode(IrInput::kW)})};
    }
    if (shader_kind == gml::ShaderKind::kMaterial) {
      for (const IrInput input : {IrInput::kSurfaceU, IrInput::kSurfaceV}) {
        stack_.push_back(MakeScalar(ValueType::kReal, ShaderIr::GetInputNode(input)));
      }
    }
    result_.outputs.assign(GetOutputCount(shader_kind), ShaderIr::kFalse);
    PushFrame(closure);
    bool is_live = true;
    while (is_live ? !call_frames_.empty() : !forks_.empty()) {
      if (++work_count_ + heap_.work_count() > kMaxWork) return std::nullopt;
      if (!is_live || IsAtJoin()) {
        is_live = FinishArm(is_live);
      } else {
        is_live = ExecuteInstruction(GetCurrentCode()[call_frames_.back().next_instruction++]);
      }
    }
    if (!is_live || !CollectOutputs(gml::GetResultTypes(shader_kind)))
      ir_.AddFallback(ShaderIr::kTrue);
    return result_;
  }

 private:
  struct CallFrame {
    SymbolicValue closure;
    size_t first_slot;
    size_t next_instruction = 0;
  };

  // An instruction that is executed twice, once for each possible value of one operand.
  struct Fork {
    NodeId condition;
    size_t frame_count;
    size_t slot_count;
    size_t stack_base_count;
    size_t start;
    size_t join;
    // During the first arm, the initial stack of the second. During the second, the final stack of
    // the first, if that reached `join`.
    std::optional<std::vector<SymbolicValue>> other_stack;
    bool in_second_arm = false;
  };

  static SymbolicValue MakeScalar(ValueType type, NodeId node) {
    return {.type = type, .nodes = {node}};
  }

  static SymbolicValue MakePoint(const std::array<NodeId, 3>& nodes) {
    return {.type = ValueType::kPoint, .nodes = nodes};
  }

  const std::vector<Instruction>& GetCurrentCode() const {
    return functions_[call_frames_.back().closure.tag()].code;
  }
  size_t GetStackDepth() const { return stack_.size() - stack_bases_.back(); }

  // The functions that return bool return false if the current path falls back to the interpreter.
  bool FallBack(std::string_view reason) {
    if (result_.fallback_reason.empty()) result_.fallback_reason = reason;
    return false;
  }

  bool ExecuteInstruction(const Instruction& instruction) {
    const auto index = static_cast<uint32_t>(instruction.operand);
    switch (instruction.opcode) {
      case Opcode::kBoolean:
      case Opcode::kInteger:
      case Opcode::kReal:
      case Opcode::kString:
      case Opcode::kTexture:
        return ReplaceTopValues(
            0, heap_.MakeConstant({gml::GetLiteralType(instruction.opcode), instruction.operand}));
      case Opcode::kLocal:
      case Opcode::kCaptured:
        return ReplaceTopValues(0,
                                LookupVariable({instruction.opcode == Opcode::kCaptured, index}));
      case Opcode::kBind:
        if (GetStackDepth() == 0) return false;
        slots_[call_frames_.back().first_slot + index] = PopValue();
        return true;
      case Opcode::kClosure:
        for (const gml::VariableRef capture : functions_[index].captures) {
          ReplaceTopValues(0, LookupVariable(capture));
        }
        return PackTopValues(ValueType::kClosure, index, functions_[index].captures.size());
      case Opcode::kBeginArray:
        stack_bases_.push_back(stack_.size());
        return true;
      case Opcode::kEndArray:
        PackTopValues(ValueType::kArray, 0, GetStackDepth());
        stack_bases_.pop_back();
        return true;
      case Opcode::kJump:
        call_frames_.back().next_instruction = index;
        return true;
      case Opcode::kReturn:
        slots_.resize(call_frames_.back().first_slot);
        call_frames_.pop_back();
        return true;
      case Opcode::kUnbound:
      case Opcode::kImage:
      case Opcode::kModel:
      case Opcode::kColumn:
      case Opcode::kPrint:
      case Opcode::kFrame:  // The scene builder replaces kFrame and kTime by literals.
      case Opcode::kTime:
      case Opcode::kRender:
      case Opcode::kPreview:
        return false;
      default:
        return CheckAndExecuteOperator(instruction);
    }
  }

  bool CheckAndExecuteOperator(const Instruction& instruction) {
    const std::span<const ValueType> types = gml::GetSignature(instruction.opcode).operand_types();
    if (GetStackDepth() < types.size()) return false;
    const std::span<SymbolicValue> operands = std::span(stack_).last(types.size());
    if (const auto choice = std::ranges::find(operands, true, &SymbolicValue::is_choice);
        choice != operands.end()) {
      const std::vector<SymbolicValue>& alternatives = choice->aggregate->values;
      return BeginFork(instruction, *choice, alternatives[0], alternatives[1]);
    }
    if (instruction.opcode == Opcode::kNumberToReal && operands[0].type == ValueType::kInteger) {
      return ExecuteOperator({Opcode::kToReal}, operands);
    }
    if (!std::ranges::equal(operands, types, {}, &SymbolicValue::type)) return false;
    if (types[0] == ValueType::kBoolean && !ir_.GetConstantValue(operands[0].nodes[0])) {
      return BeginFork(instruction, operands[0], MakeScalar(ValueType::kBoolean, ShaderIr::kTrue),
                       MakeScalar(ValueType::kBoolean, ShaderIr::kFalse));
    }
    return ExecuteOperator(instruction, operands);
  }

  bool ExecuteOperator(const Instruction& instruction, std::span<const SymbolicValue> operands) {
    const Opcode op = instruction.opcode;
    const NodeId first = operands.front().nodes[0];
    const NodeId last = operands.back().nodes[0];
    if (IsArithmetic(op)) {
      const auto operand_nodes =
          operands[0].type == ValueType::kPoint ? operands[0].nodes : std::array{first, last, last};
      return ReplaceTopValues(operands.size(), MakeScalar(gml::GetSignature(op).result_type,
                                                          ir_.AddArithmetic(op, operand_nodes)));
    }
    switch (op) {
      case Opcode::kBranch:
        if (PopValue().nodes[0] == ShaderIr::kFalse)
          call_frames_.back().next_instruction = instruction.operand;
        return true;
      case Opcode::kIf:
        ReplaceTopValues(3, operands[first == ShaderIr::kFalse ? 2 : 1]);
        [[fallthrough]];
      case Opcode::kApply:
        PushFrame(PopValue());
        return true;
      case Opcode::kPoint:
        return ReplaceTopValues(3, MakePoint({first, operands[1].nodes[0], last}));
      case Opcode::kGetx:
      case Opcode::kGety:
      case Opcode::kGetz:
        return ReplaceTopValues(
            1, MakeScalar(ValueType::kReal,
                          operands[0].nodes[gml::GetOpcodeOffset(op, Opcode::kGetx)]));
      case Opcode::kLength:
        return ReplaceTopValues(1, MakeScalar(ValueType::kInteger, AddSizeConstant(operands[0])));
      case Opcode::kGet:
        return ExecuteGet(operands[0], last);
      case Opcode::kTexel:
      case Opcode::kRawtexel:
      case Opcode::kAlpha: {
        const auto fetch = [&](uint8_t channel) {
          return ir_.AddTexelFetch(operands[0].texture_bits, {channel, op == Opcode::kRawtexel},
                                   operands[1].nodes[0], last);
        };
        return ReplaceTopValues(3, op == Opcode::kAlpha
                                       ? MakeScalar(ValueType::kReal, fetch(gml::kAlphaChannel))
                                       : MakePoint({fetch(0), fetch(1), fetch(2)}));
      }
      case Opcode::kDimensions: {
        const image::Bitmap& bitmap =
            gml::Value(ValueType::kTexture, operands[0].texture_bits).texture().bitmap;
        ReplaceTopValues(1, MakeScalar(ValueType::kInteger, ir_.AddConstant(bitmap.width)));
        return ReplaceTopValues(0, MakeScalar(ValueType::kInteger, ir_.AddConstant(bitmap.height)));
      }
      case Opcode::kNumberToReal:
        return true;
      default:
        return FallBack("it creates a solid or a light");
    }
  }

  bool ExecuteGet(const SymbolicValue& array, NodeId index) {
    if (const std::optional<int64_t> constant_index = ir_.GetConstantValue(index)) {
      return static_cast<uint64_t>(*constant_index) < array.size() &&
             ReplaceTopValues(2, heap_.GetElement(array, *constant_index));
    }
    if (array.size() == 0) return false;
    const NodeId negative = ir_.AddLessThan(index, ir_.AddConstant(0));
    const NodeId below_size = ir_.AddLessThan(index, AddSizeConstant(array));
    ir_.AddFallback(ir_.AddSelect(below_size, negative, ShaderIr::kTrue));
    return ReplaceTopValues(2, heap_.GetDynamicElement(array, index));
  }

  // Schedules `instruction` to run with `true_value` as `operand`, and then with `false_value`.
  bool BeginFork(const Instruction& instruction, SymbolicValue& operand,
                 const SymbolicValue& true_value, const SymbolicValue& false_value) {
    if (fork_depths_[&instruction] == max_recursion_) {
      return FallBack("its recursion depth depends on u or v");
    }
    ++fork_depths_[&instruction];
    const NodeId condition = operand.nodes[0];
    const size_t start = --call_frames_.back().next_instruction;
    const size_t join = instruction.opcode == Opcode::kBranch
                            ? GetCurrentCode()[instruction.operand - 1].operand
                            : start + 1;
    operand = false_value;
    forks_.push_back(
        {condition, call_frames_.size(), slots_.size(), stack_bases_.size(), start, join, stack_});
    operand = true_value;
    work_count_ += stack_.size();
    ir_.BeginRegion(condition, true);
    return true;
  }

  bool IsAtJoin() const {
    return !forks_.empty() && forks_.back().frame_count == call_frames_.size() &&
           forks_.back().join == call_frames_.back().next_instruction;
  }

  // Ends an arm of the innermost fork, and returns whether evaluation continues. An arm binds only
  // its own names, so two arms can differ only in their stacks.
  bool FinishArm(bool is_live) {
    Fork& fork = forks_.back();
    if (is_live && fork.in_second_arm && fork.other_stack &&
        fork.other_stack->size() != stack_.size()) {
      is_live = FallBack("the depth of its stack depends on face, u or v");
    }
    if (!is_live) ir_.AddFallback(ShaderIr::kTrue);
    ir_.EndRegion();
    call_frames_.resize(fork.frame_count);
    slots_.resize(fork.slot_count);
    stack_bases_.resize(fork.stack_base_count);

    if (!std::exchange(fork.in_second_arm, true)) {
      stack_.swap(*fork.other_stack);
      if (!is_live) fork.other_stack.reset();
      call_frames_.back().next_instruction = fork.start;
      ir_.BeginRegion(fork.condition, false);
      return true;
    }
    if (fork.other_stack && is_live) {
      for (size_t i = 0; i < stack_.size(); ++i) {
        stack_[i] = heap_.MergeValues(fork.condition, (*fork.other_stack)[i], stack_[i]);
      }
    } else if (fork.other_stack) {
      stack_ = *std::move(fork.other_stack);
      is_live = true;
    }
    call_frames_.back().next_instruction = fork.join;
    --fork_depths_[&GetCurrentCode()[fork.start]];
    forks_.pop_back();
    return is_live;
  }

  bool CollectOutputs(std::span<const ValueType> types) {
    if (stack_.size() < types.size()) return false;
    const std::span<const SymbolicValue> results = std::span(stack_).last(types.size());
    if (std::ranges::any_of(results, &SymbolicValue::is_choice)) {
      return FallBack("the types of its results depend on face, u or v");
    }
    auto output = result_.outputs.begin();
    for (size_t i = 0; i < results.size(); ++i) {
      output = std::copy_n(results[i].nodes.begin(), GetComponentCount(types[i]), output);
    }
    return std::ranges::equal(results, types, {}, &SymbolicValue::type);
  }

  // Tail calls keep their frames too, since a fork may have to return to them.
  void PushFrame(const SymbolicValue& closure) {
    const uint32_t slot_count = functions_[closure.tag()].slot_count;
    call_frames_.push_back({closure, slots_.size()});
    slots_.resize(slots_.size() + slot_count);
    work_count_ += slot_count;
  }

  SymbolicValue LookupVariable(gml::VariableRef variable) {
    return variable.is_captured ? heap_.GetElement(call_frames_.back().closure, variable.index)
                                : slots_[call_frames_.back().first_slot + variable.index];
  }

  NodeId AddSizeConstant(const SymbolicValue& array) {
    return ir_.AddConstant(static_cast<int64_t>(array.size()));
  }

  SymbolicValue PopValue() {
    const SymbolicValue top = stack_.back();
    stack_.pop_back();
    return top;
  }

  // Replaces the top `count` values by `result`.
  bool ReplaceTopValues(size_t count, SymbolicValue result) {
    stack_.resize(stack_.size() - count);
    stack_.push_back(result);
    return true;
  }

  bool PackTopValues(ValueType type, uint32_t tag, size_t count) {
    return ReplaceTopValues(count, heap_.MakeAggregate(type, tag, std::span(stack_).last(count)));
  }

  const gml::FunctionTable& functions_;
  const size_t max_recursion_;
  ShaderIr& ir_;
  SymbolicHeap& heap_;
  std::vector<SymbolicValue> stack_;
  std::vector<SymbolicValue> slots_;
  std::vector<CallFrame> call_frames_;
  std::vector<size_t> stack_bases_ = {0};
  std::vector<Fork> forks_;
  absl::flat_hash_map<const Instruction*, size_t> fork_depths_;
  size_t work_count_ = 0;
  PartialEvaluationResult result_;
};

}  // namespace

std::optional<PartialEvaluationResult> EvaluatePartially(const SymbolicValue& closure,
                                                         gml::ShaderKind shader_kind,
                                                         const gml::FunctionTable& functions,
                                                         size_t max_recursion, ShaderIr& ir,
                                                         SymbolicHeap& heap) {
  return PartialEvaluator(functions, max_recursion, ir, heap).EvaluateShader(closure, shader_kind);
}

}  // namespace tessera::shader
