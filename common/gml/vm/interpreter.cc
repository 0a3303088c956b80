#include "common/gml/vm/interpreter.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>
#include <variant>

#include "common/gml/vm/scalar_arithmetic.h"
#include "common/gml/vm/scene_operators.h"
#include "common/image/texture.h"

namespace tessera::gml {
namespace {

constexpr const char* kStoppedMessage = "evaluation was stopped";

const char* GetResultRequirement(ShaderKind kind) {
  if (kind == ShaderKind::kBackground) return "a background function must return a color as";
  return kind == ShaderKind::kMaterial
             ? "a material function must return color, metallic and roughness as"
             : "a surface function must return color, kd, ks and n as";
}

Value MakeRealArray(std::span<const double> reals) {
  std::vector<Value> elements(reals.size());
  std::ranges::transform(reals, elements.begin(), Value::FromReal);
  return Value::Allocate(ValueType::kArray, 0, elements);
}

}  // namespace

Interpreter::StopReason Interpreter::RunProgram() {
  heap_bytes_offset_ -= HeapObject::live_bytes();
  const absl::Cleanup stop_counting = [this] { heap_bytes_offset_ += HeapObject::live_bytes(); };
  if (call_frames_.empty()) {
    PushFrame(MakeMainClosure());
  } else {
    DropValues(GetSignature(call_frames_.back().next_instruction[-1].opcode).arity);
  }
  return RunWithBudget(limits_.program_budget());
}

std::optional<PhongParameters> Interpreter::RunShader(ShaderFunction function,
                                                      ShaderArguments arguments) {
  const auto& [closure, kind] = function;
  call_frames_.clear();
  slots_.clear();
  saved_stack_bases_.clear();
  stack_base_ = 0;
  is_running_shader_ = true;
  if (kind == ShaderKind::kSurface) {
    stack_ = {Value::FromInteger(arguments.face), Value::FromReal(arguments.u),
              Value::FromReal(arguments.v)};
  } else {
    stack_ = {Value::FromPoint({arguments.u, arguments.v, arguments.w})};
  }
  if (kind == ShaderKind::kMaterial) {
    stack_.push_back(Value::FromReal(arguments.surface_u));
    stack_.push_back(Value::FromReal(arguments.surface_v));
  }
  heap_bytes_offset_ = -HeapObject::live_bytes();
  PushFrame(closure);

  const StopReason stop_reason = RunWithBudget(limits_.shader_budget());
  if (stop_reason == StopReason::kRender) SetError("`render` cannot be used in a surface function");
  if (stop_reason != StopReason::kFinished) return std::nullopt;
  if (!HasOperandTypes(GetResultTypes(kind))) {
    last_error_ = {functions_[closure.object().tag()].source_offset,
                   FormatTypeMismatch(GetResultRequirement(kind), GetResultTypes(kind), stack())};
    return std::nullopt;
  }
  const std::span<const Value> results = stack().last(GetResultTypes(kind).size());
  const math::Vector3 color = results[0].point();
  PhongParameters values = {color.x, color.y, color.z};
  std::ranges::transform(results.subspan(1), &values[3], &Value::real);
  return values;
}

RuntimeError Interpreter::MakeRuntimeError(std::string message) const {
  constexpr size_t kMaxCallStackSize = 8;
  RuntimeError error = {GetUserOffset(), std::move(message)};
  if (call_frames_.back().user_call_site != kNoCallSite) {
    error.library_offset = call_frames_.back().next_instruction[-1].source_offset;
  }
  for (size_t callee = call_frames_.size() - 1; callee > 0; --callee) {
    const SourceOffset call_site = call_frames_[callee - 1].GetUserOffset();
    // A library function's frame has been reported as this call site already.
    if (call_frames_[callee].user_call_site == call_site) continue;
    const auto entry =
        std::ranges::find(error.call_stack, call_site, &RuntimeError::CallSite::source_offset);
    if (entry != error.call_stack.end()) {
      ++entry->call_count;
    } else if (error.call_stack.size() < kMaxCallStackSize) {
      error.call_stack.push_back({call_site});
    } else {
      ++error.omitted_call_count;
    }
  }
  return error;
}

Value Interpreter::MakeMainClosure() const {
  std::vector<Value> captures;
  for (const auto& [contents, source_offset] : file_values_) {
    if (const auto* const texture = std::get_if<FileValue::Texture>(&contents)) {
      captures.emplace_back(ValueType::kTexture, std::bit_cast<int64_t>(texture->get()));
    } else if (const auto* const column = std::get_if<FileValue::Column>(&contents)) {
      captures.push_back(MakeRealArray(**column));
    } else {
      captures.push_back(MakeModelSolid(captures.size(), source_offset));
    }
  }
  return Value::Allocate(ValueType::kClosure, 0, captures);
}

Interpreter::StopReason Interpreter::RunWithBudget(const ExecutionBudget& budget) {
  budget_ = budget;
  step_count_ = 0;
  allowed_bytes_ = budget.max_memory_bytes / 16;
  const StopReason stop_reason = RunDispatchLoop();
  if (!large_memory_lock_.owns_lock()) return stop_reason;
  if (stop_reason == StopReason::kFailed) {
    stack_ = std::vector<Value>();
    slots_ = std::vector<Value>();
    call_frames_ = std::vector<CallFrame>();
    saved_stack_bases_ = std::vector<size_t>();
    stack_base_ = 0;
  }
  large_memory_lock_.unlock();
  return stop_reason;
}

[[gnu::flatten]] Interpreter::StopReason Interpreter::RunDispatchLoop() {
  while (!call_frames_.empty()) {
    const Instruction& instruction = ExecuteStraightLineCode();
    if (!ExecuteInstruction(instruction)) return StopReason::kFailed;
    if (instruction.opcode < Opcode::kRender || instruction.opcode > Opcode::kPreview) continue;
    if (instruction.opcode == Opcode::kRender) return StopReason::kRender;
    if (pauses_at_previews_) return StopReason::kPreview;
    DropValues(GetSignature(Opcode::kPreview).arity);
  }
  return StopReason::kFinished;
}

// This is a function of its own, so that its few variables stay in registers.
[[gnu::flatten, gnu::noinline]] const Instruction& Interpreter::ExecuteStraightLineCode() {
  CallFrame& frame = call_frames_.back();
  Value* const slots = slots_.data() + frame.first_slot;
  const Value* const captures = frame.closure.object().values().data();
  const auto try_execute = [&](const Instruction& instruction) {
    const auto& [opcode, source_offset, operand] = instruction;
    if (IsArithmetic(opcode)) return TryExecuteArithmetic(opcode);
    if (opcode == Opcode::kBind) {
      if (stack().empty()) return false;
      slots[operand] = PopValue();
      return true;
    }
    if (opcode > Opcode::kCaptured) return false;
    if (opcode <= Opcode::kTexture) {
      stack_.emplace_back(GetLiteralType(opcode), operand);
    } else {
      stack_.push_back((opcode == Opcode::kLocal ? slots : captures)[operand]);
    }
    return true;
  };
  const Instruction* instruction = frame.next_instruction;
  while (try_execute(*instruction)) ++instruction;
  frame.next_instruction = instruction + 1;
  return *instruction;
}

bool Interpreter::TryExecuteArithmetic(Opcode op) {
  bool is_executed = false;
  SIMD_NAMESPACE::DispatchArithmeticOp(op, [&]<typename Function>(Function function) {
    constexpr int kArity = SIMD_NAMESPACE::kArithmeticArity<Function>;
    if constexpr (kArity <= 2) {
      const OperatorSignature& signature = GetSignature(op);
      if (stack().size() < kArity) return;
      Value& first = stack_.end()[-kArity];
      const Value& last = stack_.back();
      if (first.type() != signature.operand_types()[0] || last.type() != first.type() ||
          HasDomainError(op, last.bits())) {
        return;
      }
      const auto bits =
          SIMD_NAMESPACE::ApplyArithmeticOp(function, {first.bits()}, {last.bits()}, {0});
      step_count_ += signature.extra_steps;
      if (kArity == 2) stack_.pop_back();
      first = Value(signature.result_type, bits.GetFirstLane());
      is_executed = true;
    }
  });
  return is_executed;
}

bool Interpreter::ExecuteInstruction(const Instruction& instruction) {
  const int64_t operand = instruction.operand;
  const auto index = static_cast<uint32_t>(operand);
  CallFrame& frame = call_frames_.back();
  switch (instruction.opcode) {
    case Opcode::kFrame:
    case Opcode::kTime:
      stack_.push_back(instruction.opcode == Opcode::kFrame ? Value::FromInteger(frame_time_.frame)
                                                            : Value::FromReal(frame_time_.time));
      return true;
    case Opcode::kBind:
      return SetError("a binder expects a value, but the stack is empty");
    case Opcode::kUnbound:
      SetError("");
      last_error_.unbound_symbol = index;
      return false;
    case Opcode::kClosure:
      for (const VariableRef capture : functions_[index].captures) {
        stack_.push_back(LookupVariable(capture));
      }
      PackTopValues(ValueType::kClosure, index, functions_[index].captures.size());
      return true;
    case Opcode::kBeginArray:
      saved_stack_bases_.push_back(std::exchange(stack_base_, stack_.size()));
      return true;
    case Opcode::kEndArray:
      PackTopValues(ValueType::kArray, 0, stack().size());
      stack_base_ = saved_stack_bases_.back();
      saved_stack_bases_.pop_back();
      return true;
    case Opcode::kJump:
      frame.next_instruction = &GetFunction(frame).code[index];
      return true;
    case Opcode::kReturn:
      PopFrame();
      return call_frames_.empty() || CheckMemoryLimit();
    case Opcode::kPrint:
      return PrintTopValue();
    case Opcode::kNumberToReal:
      if (!stack().empty() && stack_.back().type() == ValueType::kInteger) {
        stack_.back() = Value::FromReal(static_cast<double>(stack_.back().integer()));
      }
      [[fallthrough]];
    default:
      const OperatorSignature& signature = GetSignature(instruction.opcode);
      step_count_ += signature.extra_steps;
      if (HasOperandTypes(signature.operand_types())) {
        return ExecuteOperator(instruction, std::span(stack_).last(signature.arity));
      }
      return SetError(FormatTypeMismatch(fmt::format("`{}` expects", signature.name),
                                         signature.operand_types(), stack()));
  }
}

bool Interpreter::ExecuteOperator(const Instruction& instruction, std::span<Value> operands) {
  const Opcode op = instruction.opcode;
  if (IsArithmetic(op)) {
    if (const auto result_bits = EvaluateArithmetic(op, GetOperandBits(operands))) {
      return ReplaceTopValues(operands.size(), Value(GetSignature(op).result_type, *result_bits));
    }
    return SetError(
        fmt::format("`{}` expects {}, but found {}", GetSignature(op).name,
                    op == Opcode::kSqrt ? "a real that is not negative" : "a nonzero divisor",
                    FormatValue(operands.back())));
  }
  switch (op) {
    case Opcode::kBranch:
      if (!PopValue().boolean()) {
        call_frames_.back().next_instruction =
            &GetFunction(call_frames_.back()).code[instruction.operand];
      }
      return true;
    case Opcode::kApply:
      return CallClosure(PopValue(), instruction.operand != 0);
    case Opcode::kIf:
      ReplaceTopValues(3, std::move(operands[operands[0].boolean() ? 1 : 2]));
      return CallClosure(PopValue(), instruction.operand != 0);
    case Opcode::kPoint:
      return ReplaceTopValues(
          3, Value::FromPoint({operands[0].real(), operands[1].real(), operands[2].real()}));
    case Opcode::kGetx:
    case Opcode::kGety:
    case Opcode::kGetz:
      return ReplaceTopValues(
          1, Value::FromReal(operands[0].object().reals()[GetOpcodeOffset(op, Opcode::kGetx)]));
    case Opcode::kLength:
      return ReplaceTopValues(1, Value::FromInteger(std::ssize(operands[0].object().values())));
    case Opcode::kGet: {
      const std::span<const Value> elements = operands[0].object().values();
      const int64_t index = operands[1].integer();
      if (index >= 0 && index < std::ssize(elements)) return ReplaceTopValues(2, elements[index]);
      return SetError(fmt::format("`get` expects an index within {}, but found {}",
                                  FormatValue(operands[0]), index));
    }
    case Opcode::kImage:
    case Opcode::kModel:
      return SetError(fmt::format("`{}` expects a file name as a string literal directly before it",
                                  GetSignature(op).name));
    case Opcode::kColumn:
      return SetError(
          "`column` expects a file name and a column name as string literals directly before it");
    case Opcode::kTexel:
    case Opcode::kRawtexel:
    case Opcode::kAlpha:
      return ReplaceTopValues(
          3, SampleTexture(op, operands[0].texture(), operands[1].real(), operands[2].real()));
    case Opcode::kDimensions: {
      const image::Bitmap& bitmap = operands[0].texture().bitmap;
      stack_.back() = Value::FromInteger(bitmap.width);
      stack_.push_back(Value::FromInteger(bitmap.height));
      return true;
    }
    case Opcode::kNumberToReal:
    case Opcode::kRender:
    case Opcode::kPreview:
      return true;
    case Opcode::kMesh:
      step_count_ +=
          std::ssize(operands[0].object().values()) + std::ssize(operands[1].object().values());
      [[fallthrough]];
    default:
      absl::StatusOr<Value> object = ExecuteSceneOperator(op, GetUserOffset(), operands);
      if (!object.ok()) return SetError(GetMessage(object.status()));
      return ReplaceTopValues(operands.size(), *std::move(object));
  }
}

[[gnu::cold, gnu::noinline]] bool Interpreter::PrintTopValue() {
  if (is_running_shader_) return SetError("`print` cannot be used in a surface function");
  if (stack().empty()) return SetError("`print` expects a value, but the stack is empty");
  const Value value = PopValue();
  if (print_handler_) print_handler_(value, GetUserOffset());
  return true;
}

// Code without calls always terminates, so the step limit is checked only here.
bool Interpreter::CallClosure(Value closure, bool is_tail_call) {
  step_count_ += std::ssize(functions_[closure.object().tag()].code);
  if (step_count_ > budget_.max_steps) {
    return SetError(
        fmt::format(
            "evaluation exceeded the limit of {} million steps; is this loop infinite? If not, {}",
            budget_.max_steps / 1'000'000, kLimitFactorHint),
        absl::StatusCode::kResourceExhausted);
  }
  if (!CheckMemoryLimit()) return false;
  if (stop_token_.stop_requested()) return SetError(kStoppedMessage, absl::StatusCode::kAborted);
  const SourceOffset call_site = GetUserOffset();
  if (is_tail_call) PopFrame();
  PushFrame(std::move(closure), call_site);
  return true;
}

// Called at returns as well as calls, because a deep recursion may allocate only while it unwinds.
bool Interpreter::CheckMemoryLimit() {
  // A vector's capacity may be twice its size.
  const size_t stack_bytes =
      2 * ((stack_.size() + slots_.size()) * sizeof(Value) +
           call_frames_.size() * sizeof(CallFrame) + saved_stack_bases_.size() * sizeof(size_t));
  const size_t bytes = stack_bytes + heap_bytes_offset_ + HeapObject::live_bytes();
  return bytes <= allowed_bytes_ || AcquireMemoryBudget(bytes);
}

// All threads of a worker, or all jobs of a coordinator, may enter an infinite recursion at once. A
// process-wide mutex therefore lets only one interpreter at a time use its full memory budget.
[[gnu::cold, gnu::noinline]] bool Interpreter::AcquireMemoryBudget(size_t bytes) {
  if (bytes > budget_.max_memory_bytes) {
    return SetError(fmt::format("evaluation exceeded the memory limit of {:g} MiB; is this "
                                "recursion infinite? If not, {}",
                                ToMebibytes(budget_.max_memory_bytes), kLimitFactorHint),
                    absl::StatusCode::kResourceExhausted);
  }
  static std::timed_mutex large_memory_mutex;
  large_memory_lock_ = std::unique_lock(large_memory_mutex, std::defer_lock);
  while (!large_memory_lock_.try_lock_for(std::chrono::milliseconds(20))) {
    if (stop_token_.stop_requested()) return SetError(kStoppedMessage, absl::StatusCode::kAborted);
  }
  allowed_bytes_ = budget_.max_memory_bytes;
  return true;
}

bool Interpreter::HasOperandTypes(std::span<const ValueType> types) const {
  return stack().size() >= types.size() &&
         std::ranges::equal(stack().last(types.size()), types, {}, &Value::type);
}

[[gnu::cold, gnu::noinline]] bool Interpreter::SetError(std::string message,
                                                        absl::StatusCode code) {
  last_error_ = MakeRuntimeError(std::move(message));
  last_error_.code = code;
  return false;
}

void Interpreter::PushFrame(Value closure, SourceOffset call_site) {
  const Function& function = functions_[closure.object().tag()];
  call_frames_.push_back({std::move(closure), function.code.data(),
                          static_cast<uint32_t>(slots_.size()),
                          function.is_library ? call_site : kNoCallSite});
  for (uint32_t slot = 0; slot < function.slot_count; ++slot) slots_.emplace_back();
}

void Interpreter::PopFrame() {
  while (slots_.size() > call_frames_.back().first_slot) slots_.pop_back();
  call_frames_.pop_back();
}

const Function& Interpreter::GetFunction(const CallFrame& frame) const {
  return functions_[frame.closure.object().tag()];
}

const Value& Interpreter::LookupVariable(VariableRef variable) const {
  const CallFrame& frame = call_frames_.back();
  return variable.is_captured ? frame.closure.object().values()[variable.index]
                              : slots_[frame.first_slot + variable.index];
}

Value Interpreter::PopValue() {
  Value top = std::move(stack_.back());
  stack_.pop_back();
  return top;
}

void Interpreter::DropValues(size_t count) {
  for (; count > 0; --count) stack_.pop_back();
}

bool Interpreter::ReplaceTopValues(size_t count, Value result) {
  DropValues(count - 1);
  stack_.back() = std::move(result);
  return true;
}

void Interpreter::PackTopValues(ValueType type, uint32_t tag, size_t count) {
  constexpr int64_t kStepsToAllocate = 4;
  step_count_ += kStepsToAllocate + static_cast<int64_t>(count);
  Value packed = Value::Allocate(type, tag, std::span(stack_).last(count));
  DropValues(count);
  stack_.push_back(std::move(packed));
}

}  // namespace tessera::gml
