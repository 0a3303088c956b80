// A direct implementation of the language's rendering model, as a test oracle. It traces one ray at
// a time, recursively and in double precision, and runs every shader in the GML interpreter.
#pragma once

#include "common/scene/scene.h"

namespace tessera::test {

// Returns the color at image position (x, y), where the center of the first pixel is (0.5, 0.5).
math::Vector3 ComputeReferenceColor(const scene::Scene& scene, double x, double y);

}  // namespace tessera::test
