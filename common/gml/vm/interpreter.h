// Executes bytecode. The interpreter's stacks are on the heap, so only the ExecutionBudget limits
// the recursion depth, and execution can pause at each `render`.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "common/gml/vm/bytecode.h"
#include "common/gml/vm/file_value.h"
#include "common/gml/vm/limits.h"
#include "common/gml/vm/runtime_error.h"
#include "common/gml/vm/value.h"

namespace tessera::gml {

// The signature of a function that is evaluated per ray. The enumerator values are part of the wire
// format.
enum class ShaderKind : uint8_t {
  kSurface,     // face u v → color kd ks n
  kPaint,       // point → color kd ks n
  kBackground,  // direction → color
  kMaterial,    // point u v → color metallic roughness
};

struct ShaderFunction {
  const Value& closure;
  ShaderKind kind;
};

// The inputs of a shader. A point or a direction is stored in (u, v, w).
struct ShaderArguments {
  int64_t face = 0;
  double u = 0;
  double v = 0;
  double w = 0;
  // The surface's own coordinates, for ShaderKind::kMaterial.
  double surface_u = 0;
  double surface_v = 0;
};

inline std::span<const ValueType> GetResultTypes(ShaderKind kind) {
  static constexpr std::array kResultTypes = {ValueType::kPoint, ValueType::kReal, ValueType::kReal,
                                              ValueType::kReal};
  if (kind == ShaderKind::kBackground) return std::span(kResultTypes).first(1);
  return std::span(kResultTypes).first(kind == ShaderKind::kMaterial ? 3 : 4);
}

// The outputs of a shader: red, green and blue, followed by its other results in order.
using PhongParameters = std::array<double, 6>;

// The values that the `frame` and `time` operators push.
struct FrameTime {
  int64_t frame = 0;
  double time = 0;
};

class Interpreter {
 public:
  enum class StopReason : uint8_t { kFinished, kRender, kPreview, kFailed };
  using PrintHandler = std::function<void(const Value& value, SourceOffset source_offset)>;

  // `functions` must outlive the interpreter. A stop request on `stop_token` makes the current run
  // fail at its next call.
  explicit Interpreter(const FunctionTable& functions, std::stop_token stop_token = {},
                       Limits limits = {})
      : functions_(functions), stop_token_(std::move(stop_token)), limits_(limits) {}

  void SetFrameTime(FrameTime frame_time) { frame_time_ = frame_time; }
  FrameTime frame_time() const { return frame_time_; }

  // Sets the values that function 0 captures. It must precede the first RunProgram.
  void SetFileValues(std::vector<FileValue> values) { file_values_ = std::move(values); }
  const std::vector<FileValue>& file_values() const { return file_values_; }

  // Without a handler, `print` only pops its operand.
  void SetPrintHandler(PrintHandler handler) { print_handler_ = std::move(handler); }

  // Makes RunProgram return at each `preview`, which by default only pops its operands.
  void EnablePreviewPauses() { pauses_at_previews_ = true; }

  // Starts function 0, or resumes it after a pause.
  StopReason RunProgram();
  bool is_paused() const { return !call_frames_.empty(); }

  // Calls `function` with only `arguments` on the stack. Returns nullopt if the call fails.
  std::optional<PhongParameters> RunShader(ShaderFunction function, ShaderArguments arguments);

  // After kRender or kPreview, the operands of that operator are on top.
  std::span<const Value> stack() const { return std::span(stack_).subspan(stack_base_); }
  // Returns the position of the most recently executed instruction or, if that is in the library,
  // of the call from the user's code that led to it.
  SourceOffset GetUserOffset() const { return call_frames_.back().GetUserOffset(); }
  // Returns an error located at the most recently executed instruction.
  RuntimeError MakeRuntimeError(std::string message) const;
  // The number of steps in the most recent run.
  int64_t step_count() const { return step_count_; }
  // The cause of the most recent failure.
  const RuntimeError& last_error() const { return last_error_; }

 private:
  static constexpr SourceOffset kNoCallSite = std::numeric_limits<SourceOffset>::max();

  struct CallFrame {
    SourceOffset GetUserOffset() const {
      return user_call_site == kNoCallSite ? next_instruction[-1].source_offset : user_call_site;
    }

    Value closure;
    const Instruction* next_instruction;
    uint32_t first_slot;
    // For a library function, the call in the user's code that led to it. Tail calls preserve it.
    SourceOffset user_call_site;
  };

  Value MakeMainClosure() const;
  StopReason RunWithBudget(const ExecutionBudget& budget);
  StopReason RunDispatchLoop();
  // Executes literals, variables, binders and arithmetic, which are most instructions and need no
  // state but the stack's. Returns the next other instruction, or the one that would fail.
  const Instruction& ExecuteStraightLineCode();
  // Returns false, and changes nothing, if the operands have the wrong types or values.
  bool TryExecuteArithmetic(Opcode op);
  // These return false on failure, after setting `last_error_`.
  bool ExecuteInstruction(const Instruction& instruction);
  bool ExecuteOperator(const Instruction& instruction, std::span<Value> operands);
  bool PrintTopValue();
  bool CallClosure(Value closure, bool is_tail_call);
  bool CheckMemoryLimit();
  bool AcquireMemoryBudget(size_t bytes);
  bool SetError(std::string message, absl::StatusCode code = absl::StatusCode::kInvalidArgument);

  bool HasOperandTypes(std::span<const ValueType> types) const;
  void PushFrame(Value closure, SourceOffset call_site = kNoCallSite);
  void PopFrame();
  const Function& GetFunction(const CallFrame& frame) const;
  const Value& LookupVariable(VariableRef variable) const;
  Value PopValue();
  void DropValues(size_t count);
  // Replaces the top `count` values with `result`. `count` must be at least 1.
  bool ReplaceTopValues(size_t count, Value result);
  void PackTopValues(ValueType type, uint32_t tag, size_t count);

  const FunctionTable& functions_;
  std::stop_token stop_token_;
  Limits limits_;
  FrameTime frame_time_;
  bool pauses_at_previews_ = false;
  bool is_running_shader_ = false;
  std::vector<FileValue> file_values_;
  PrintHandler print_handler_;
  std::vector<Value> stack_;
  std::vector<Value> slots_;
  std::vector<CallFrame> call_frames_;
  // The stack below `stack_base_` is hidden while an array is built.
  size_t stack_base_ = 0;
  std::vector<size_t> saved_stack_bases_;

  ExecutionBudget budget_{};
  int64_t step_count_ = 0;
  // A small fraction of the memory budget, or all of it while `large_memory_lock_` is held.
  size_t allowed_bytes_ = 0;
  std::unique_lock<std::timed_mutex> large_memory_lock_;
  // During a run, this interpreter's heap usage is HeapObject::live_bytes() plus this offset.
  int64_t heap_bytes_offset_ = 0;
  RuntimeError last_error_;
};

}  // namespace tessera::gml
