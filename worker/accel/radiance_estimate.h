// Estimates a scene's maximum radiance, which determines the throughput at which a path is
// terminated.
#pragma once

#include "worker/accel/compiled_scene.h"

namespace tessera::accel {

// Returns the throughput below which a path ends: 1 / (4096 · R), where R is the estimated maximum
// radiance from the lights, ambient color, shaders and background of `compiled`, and at least 1.
float ComputeMinThroughput(const CompiledScene& compiled);

}  // namespace tessera::accel
