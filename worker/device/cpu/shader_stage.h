// Evaluates the queued shader invocations of one bounce, grouped by program.
#pragma once

#include <cstdint>
#include <optional>

#include "worker/device/cpu/shader_interpreter.h"
#include "worker/device/tile_renderer.h"
#include "worker/kernel/hit_queue.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {

using namespace kernel::SIMD_NAMESPACE;

class ShaderStage {
 public:
  // Empties the shader queue of `hits` into its shader outputs. Returns the first invocation that
  // fails, after which the outputs are incomplete.
  std::optional<ShaderInvocation> EvaluateShaders(const accel::CompiledScene& scene,
                                                  const RenderContext& context, HitQueue& hits,
                                                  kernel::RenderStats& stats);

 private:
  // Moves the invocations of one program, which start at or after ray `first_index`, to the members
  // below, and returns their number.
  int DequeueInvocations(int32_t program_index, bool reads_surface_uv, int first_index,
                         HitQueue& hits);
  std::optional<ShaderInvocation> RunProgram(const accel::CompiledScene& scene,
                                             const RenderContext& context, int32_t program_index,
                                             int invocation_count, HitQueue& hits,
                                             kernel::RenderStats& stats);
  void ScatterOutputs(const int32_t* ray_indices, int count, int output_count, HitQueue& hits);

  ShaderInputArrays inputs_;
  SoaArray<int32_t> ray_indices_;
  ShaderInterpreter interpreter_;
  alignas(64) ShaderOutputs outputs_;
};

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
