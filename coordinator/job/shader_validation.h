// Finds most runtime errors in shaders without tracing a ray.
#pragma once

#include <stop_token>

#include "common/gml/frontend/program.h"
#include "common/scene/scene.h"

namespace tessera::job {

// Runs each shader that could be visible in `scene` at a few points on each face, and returns the
// first error.
absl::Status ValidateShaders(const scene::Scene& scene, const gml::Program& program,
                             const std::stop_token& stop_token);

}  // namespace tessera::job
