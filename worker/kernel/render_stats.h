// Counts of the work that went into some pixels.
#pragma once

#include <cstdint>

namespace tessera::kernel {

struct RenderStats {
  uint64_t camera_rays = 0;
  uint64_t secondary_rays = 0;
  uint64_t shadow_rays = 0;
  // Shader invocations that fell back to the GML interpreter.
  uint64_t interpreter_calls = 0;
};

}  // namespace tessera::kernel
