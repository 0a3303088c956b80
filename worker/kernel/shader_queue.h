// The shader invocations of one bounce that wait for their programs to run.
#pragma once

#include "worker/kernel/kernel_scene.h"
#include "worker/kernel/soa.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct ShaderInputArrays {
  SoaArray<int32_t> faces;
  SoaArray3 coordinates;  // (u, v, 0), a position or a direction
  SoaArray<int32_t> closure_indices;
  // The uv coordinates for a `material` shader, whose `coordinates` are a position.
  SoaArray<float> surface_u;
  SoaArray<float> surface_v;
};

// The arrays are indexed by ray.
struct ShaderQueue {
  // Each vector of rays must be cleared before Enqueue is called on it.
  SIMD_INLINE void ClearPacket(int index) {
    program_indices.Store(index, ShaderBinding::kConstant);
  }

  SIMD_INLINE void Enqueue(int index, VMask lanes, int32_t shader_index,
                           const ShaderBinding& shader, VInt face, const VFloat3& coordinates) {
    inputs.faces.MaskedStore(index, lanes, face);
    inputs.coordinates.MaskedStore(index, lanes, coordinates);
    inputs.closure_indices.MaskedStore(index, lanes, shader.closure_index);
    shader_indices.MaskedStore(index, lanes, shader_index);
    program_indices.MaskedStore(index, lanes, shader.program_index);
    is_empty = false;
  }

  ShaderInputArrays inputs;
  SoaArray<int32_t> shader_indices;
  SoaArray<int32_t> program_indices;  // ShaderBinding::kConstant where nothing is queued
  bool is_empty = true;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
