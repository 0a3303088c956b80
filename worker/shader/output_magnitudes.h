// Estimates the magnitudes of a shader's outputs, for accel/radiance_estimate.h.
#pragma once

#include <cstdint>
#include <vector>

#include "common/scene/scene.h"
#include "worker/shader/ir.h"

namespace tessera::shader {

using OutputMagnitudes = std::vector<float>;

// Returns the greater of two estimates for each of `outputs`, which `ir` computes for the shader
// `shader_index` of `scene`. The first propagates constants, tables and textures through `ir`, and
// finds bright spots of any size. The second samples the shader, and covers all arithmetic.
OutputMagnitudes EstimateOutputMagnitudes(const ShaderIr& ir, const OutputNodes& outputs,
                                          const scene::Scene& scene, uint32_t shader_index);

}  // namespace tessera::shader
