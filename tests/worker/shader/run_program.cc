#include "tests/worker/shader/run_program.h"

#include "worker/device/cpu/shader_interpreter.h"

namespace tessera::test::SIMD_NAMESPACE {

using namespace device::SIMD_NAMESPACE;

ShaderResults RunProgramForTest(const shader::ShaderProgram& program, int32_t closure_index,
                                std::span<const gml::ShaderArguments> points) {
  std::array<int32_t, kShaderBatchSize> faces{};
  std::array<float, kShaderBatchSize> u_values{};
  std::array<float, kShaderBatchSize> v_values{};
  std::array<int32_t, kShaderBatchSize> closure_indices{};
  closure_indices.fill(closure_index);
  for (size_t i = 0; i < points.size(); ++i) {
    faces[i] = static_cast<int32_t>(points[i].face);
    u_values[i] = static_cast<float>(points[i].u);
    v_values[i] = static_cast<float>(points[i].v);
  }
  ShaderOutputs outputs;
  const uint64_t fallback_bits = ShaderInterpreter().RunProgram(
      program,
      {faces.data(), u_values.data(), v_values.data(), v_values.data(), closure_indices.data(),
       v_values.data(), u_values.data()},
      static_cast<int>(points.size()), outputs);
  ShaderResults results(points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    if ((fallback_bits >> i & 1) != 0) continue;
    auto& result = results[i].emplace();
    for (size_t output = 0; output < program.outputs.size(); ++output) {
      result[output] = outputs[output][i];
    }
  }
  return results;
}

}  // namespace tessera::test::SIMD_NAMESPACE
