#include "worker/shader/shader_compiler.h"

#include <algorithm>

#include "common/gml/vm/interpreter.h"
#include "worker/shader/closure_group.h"
#include "worker/shader/partial_evaluator.h"
#include "worker/shader/register_allocator.h"

namespace tessera::shader {
namespace {

CompiledShader MakeCompiledShader(const ShaderIr& ir, const PartialEvaluationResult& result,
                                  const ClosureGroup& group, const scene::Scene& scene) {
  const bool is_varying =
      std::ranges::any_of(result.outputs, [&](NodeId id) { return ir.nodes()[id].is_varying; });
  return {AllocateRegisters(ir, result.outputs), !is_varying && !ir.has_fallback(),
          result.fallback_reason,
          EstimateOutputMagnitudes(ir, result.outputs, scene, group.front())};
}

CompiledShader CompileGroup(const ClosureGroup& group, const scene::Scene& scene) {
  const gml::ShaderKind kind = scene.shaders[group.front()].kind;
  // Recursion is unrolled. A loop can be unrolled deeply, but recursion that branches grows
  // exponentially, so the depth is reduced until the work limit is met.
  for (const size_t max_recursion : {4096, 64, 8, 4, 2, 1}) {
    ShaderIr ir;
    SymbolicHeap heap(ir);
    const SymbolicValue closure = MakeSymbolicClosure(group, scene, ir, heap);
    if (const auto result =
            EvaluatePartially(closure, kind, scene.shaders.functions, max_recursion, ir, heap)) {
      return MakeCompiledShader(ir, *result, group, scene);
    }
  }
  ShaderIr fallback_ir;
  fallback_ir.AddFallback(ShaderIr::kTrue);
  return MakeCompiledShader(
      fallback_ir,
      {OutputNodes(GetOutputCount(kind), ShaderIr::kFalse), "it is too long to unroll"}, group,
      scene);
}

}  // namespace

ShaderTable CompileShaders(const scene::Scene& scene, ShaderProgramCache& cache) {
  ShaderTable table = {.bindings = std::vector<kernel::ShaderBinding>(scene.shaders.size())};
  cache.BeginScene();
  gml::Interpreter interpreter(scene.shaders.functions);
  const auto fold_to_constants = [&](uint32_t shader_index) {
    const std::optional<gml::PhongParameters> values =
        interpreter.RunShader(scene.shaders[shader_index], {});
    if (values) std::ranges::copy(*values, table.bindings[shader_index].constant_outputs.begin());
    return values.has_value();
  };

  for (const ClosureGroup& group : GroupClosures(scene)) {
    const auto compiled =
        cache.FindOrCompile(group, scene, [&] { return CompileGroup(group, scene); });
    if (compiled->is_constant && std::ranges::all_of(group, fold_to_constants)) continue;
    for (int32_t closure_index = 0; closure_index < std::ssize(group); ++closure_index) {
      table.bindings[group[closure_index]] = {static_cast<int32_t>(table.programs.size()),
                                              closure_index};
    }
    table.programs.emplace_back(compiled, &compiled->program);
    table.output_magnitudes.push_back(compiled->output_magnitudes);
    if (!compiled->fallback_reason.empty()) {
      table.fallbacks.push_back({group.front(), compiled->fallback_reason});
    }
  }
  return table;
}

}  // namespace tessera::shader
