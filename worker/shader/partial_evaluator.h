// Runs a shader once with symbolic arguments, and records in a ShaderIr the arithmetic that depends
// on them.
//
// At a branch that depends on the arguments, it evaluates both arms and merges their stacks. A path
// that fails, or that it cannot follow, falls back to the GML interpreter. The IR is therefore
// never wrong, only incomplete, and errors need no second implementation.
#pragma once

#include <optional>
#include <string_view>

#include "common/gml/vm/interpreter.h"
#include "worker/shader/ir.h"
#include "worker/shader/symbolic_value.h"

namespace tessera::shader {

// The first result is a color, which is three outputs.
inline size_t GetOutputCount(gml::ShaderKind kind) { return gml::GetResultTypes(kind).size() + 2; }

struct PartialEvaluationResult {
  OutputNodes outputs;
  // Why some points fall back to the interpreter although the shader succeeds there. Empty if none
  // do.
  std::string_view fallback_reason;
};

// Evaluates `closure` into `ir`, and nests a branch within itself at most `max_recursion` times.
// Returns nullopt if that exceeds the work limit.
std::optional<PartialEvaluationResult> EvaluatePartially(const SymbolicValue& closure,
                                                         gml::ShaderKind shader_kind,
                                                         const gml::FunctionTable& functions,
                                                         size_t max_recursion, ShaderIr& ir,
                                                         SymbolicHeap& heap);

}  // namespace tessera::shader
