#include "worker/device/cpu/shader_stage.h"

#include <algorithm>
#include <bit>
#include <utility>

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {

using kernel::ShaderBinding;

std::optional<ShaderInvocation> ShaderStage::EvaluateShaders(const accel::CompiledScene& scene,
                                                             const RenderContext& context,
                                                             HitQueue& hits,
                                                             kernel::RenderStats& stats) {
  ShaderQueue& queue = hits.shader_queue;
  if (std::exchange(queue.is_empty, true)) return std::nullopt;
  for (int index = 0; index < hits.packet_count * kSimdWidth; index += kSimdWidth) {
    const VInt program_indices = queue.program_indices.Load(index);
    for (UniqueValueIterator program(program_indices, program_indices != ShaderBinding::kConstant);
         program.Next();) {
      const int invocation_count = DequeueInvocations(
          program.value, scene.shaders.programs[program.value]->reads_surface_uv, index, hits);
      if (auto failure = RunProgram(scene, context, program.value, invocation_count, hits, stats))
        return failure;
    }
  }
  return std::nullopt;
}

int ShaderStage::DequeueInvocations(int32_t program_index, bool reads_surface_uv, int first_index,
                                    HitQueue& hits) {
  ShaderQueue& queue = hits.shader_queue;
  const int end_index = hits.packet_count * kSimdWidth;
  int count = 0;
  for (int index = first_index; index < end_index; index += kSimdWidth) {
    const VMask lanes = queue.program_indices.Load(index) == program_index;
    if (!lanes.Any()) continue;
    queue.program_indices.MaskedStore(index, lanes, ShaderBinding::kConstant);
    inputs_.faces.CompressStore(count, lanes, queue.inputs.faces.Load(index));
    inputs_.coordinates.CompressStore(count, lanes, queue.inputs.coordinates.Load(index));
    inputs_.closure_indices.CompressStore(count, lanes, queue.inputs.closure_indices.Load(index));
    if (reads_surface_uv) {
      inputs_.surface_u.CompressStore(count, lanes, queue.inputs.surface_u.Load(index));
      inputs_.surface_v.CompressStore(count, lanes, queue.inputs.surface_v.Load(index));
    }
    ray_indices_.CompressStore(count, lanes, VInt::Iota() + index);
    count += lanes.CountTrue();
  }
  // The padding repeats the last invocation, so that it takes no other branch.
  inputs_.faces.Store(count, inputs_.faces.values[count - 1]);
  for (SoaArray<float>& component : inputs_.coordinates.components)
    component.Store(count, component.values[count - 1]);
  inputs_.closure_indices.Store(count, inputs_.closure_indices.values[count - 1]);
  if (reads_surface_uv) {
    inputs_.surface_u.Store(count, inputs_.surface_u.values[count - 1]);
    inputs_.surface_v.Store(count, inputs_.surface_v.values[count - 1]);
  }
  return count;
}

std::optional<ShaderInvocation> ShaderStage::RunProgram(const accel::CompiledScene& scene,
                                                        const RenderContext& context,
                                                        int32_t program_index, int invocation_count,
                                                        HitQueue& hits,
                                                        kernel::RenderStats& stats) {
  const shader::ShaderProgram& program = *scene.shaders.programs[program_index];
  const auto output_count = static_cast<int>(program.outputs.size());
  std::optional<gml::Interpreter> fallback_interpreter;
  const auto& [u, v, w] = inputs_.coordinates.components.elements;
  for (int first = 0; first < invocation_count; first += kShaderBatchSize) {
    const int count = std::min(kShaderBatchSize, invocation_count - first);
    const int32_t* const ray_indices = &ray_indices_.values[first];
    const ShaderInputs inputs = {&inputs_.faces.values[first],
                                 &u.values[first],
                                 &v.values[first],
                                 &w.values[first],
                                 &inputs_.closure_indices.values[first],
                                 &inputs_.surface_u.values[first],
                                 &inputs_.surface_v.values[first]};
    for (uint64_t fallback_bits = interpreter_.RunProgram(program, inputs, count, outputs_);
         fallback_bits != 0; fallback_bits &= fallback_bits - 1) {
      const int point = std::countr_zero(fallback_bits);
      const int32_t ray_index = ray_indices[point];
      const ShaderQueue& queue = hits.shader_queue;
      ShaderInvocation invocation = {
          queue.shader_indices.values[ray_index],
          {inputs.face[point], inputs.u[point], inputs.v[point], inputs.w[point]}};
      // The interpreter may take a branch that the program lacks, and read the uv coordinates
      // there.
      if (scene.shaders.bindings[invocation.shader_index].is_metallic_roughness) {
        invocation.arguments.surface_u = queue.inputs.surface_u.values[ray_index];
        invocation.arguments.surface_v = queue.inputs.surface_v.values[ray_index];
      }
      if (!fallback_interpreter)
        fallback_interpreter.emplace(scene.scene->shaders.functions, context.stop_token,
                                     context.limits);
      const auto values = fallback_interpreter->RunShader(
          scene.scene->shaders[invocation.shader_index], invocation.arguments);
      ++stats.interpreter_calls;
      if (!values) return invocation;
      for (int output = 0; output < output_count; ++output)
        outputs_[output][point] = static_cast<float>((*values)[output]);
    }
    ScatterOutputs(ray_indices, count, output_count, hits);
  }
  return std::nullopt;
}

SIMD_INLINE void ShaderStage::ScatterOutputs(const int32_t* ray_indices, int count,
                                             int output_count, HitQueue& hits) {
  for (int point = 0; point < count;) {
    const bool is_contiguous = IsContiguous(ray_indices + point, count - point);
    const int32_t ray_index = ray_indices[point];
    // The constant bound lets the compiler unroll the loop.
#pragma GCC unroll 16
    for (int output = 0; output < kernel::kMaxShaderOutputs; ++output) {
      if (output == output_count) break;
      if (is_contiguous) {
        hits.shader_outputs[output].Store(ray_index, VFloat::Load(&outputs_[output][point]));
      } else {
        hits.shader_outputs[output].values[ray_index] = outputs_[output][point];
      }
    }
    point += is_contiguous ? kSimdWidth : 1;
  }
}

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
