// Runs a shader program on a batch of points, one instruction at a time.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/simd/simd-inl.h"
#include "worker/kernel/material.h"
#include "worker/shader/program.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {

// Enough points to amortize decoding an instruction, and few enough that they often branch alike.
inline constexpr int kShaderBatchSize = 64;

struct ShaderInputs {
  const int32_t* face;
  const float* u;
  const float* v;
  const float* w;
  const int32_t* closure_index;
  // These are read only if ShaderProgram::reads_surface_uv.
  const float* surface_u = nullptr;
  const float* surface_v = nullptr;
};

// Indexed by output, and then by point.
using ShaderOutputs = std::array<std::array<float, kShaderBatchSize>, kernel::kMaxShaderOutputs>;

class ShaderInterpreter {
 public:
  // Computes the program's `outputs` for `count` points, at most kShaderBatchSize. The `inputs` are
  // read in full vectors, so those past `count` should repeat a valid point. Returns a bit for each
  // point that must fall back to the GML interpreter.
  uint64_t RunProgram(const shader::ShaderProgram& program, const ShaderInputs& inputs, int count,
                      ShaderOutputs& outputs);

 private:
  struct alignas(64) Register {
    std::array<int64_t, kShaderBatchSize> lanes;
  };

  std::vector<Register> registers_;
};

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
