// An executable shader: a ShaderIr without its dead nodes, and with registers allocated. Each
// instruction runs on a whole batch of shading points before the next one starts.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/gml/vm/value.h"
#include "worker/shader/ir.h"

namespace tessera::shader {

// A constant, broadcast to the width of the widest SIMD vector.
struct alignas(64) SplatConstant {
  std::array<int64_t, 8> lanes;
};

struct ShaderProgram {
  std::vector<ShaderInstruction> instructions;
  std::vector<SplatConstant> constants;
  std::vector<int64_t> table_data;
  std::vector<Operand> outputs;  // one for each output of the material type
  uint32_t register_count = kInputCount;
  // Whether IrInput::kSurfaceU or kSurfaceV is live.
  bool reads_surface_uv = false;
};

}  // namespace tessera::shader
