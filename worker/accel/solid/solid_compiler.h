// Compiles the CSG solids of a scene, in two levels. The root is in render space. Each instanced
// subtree is a prototype in a space of its own, which scenes share by its contents.
#pragma once

#include <stop_token>

#include "worker/accel/compiled_scene.h"

namespace tessera::accel {

// Reads the scene, the shaders and `render_from_world` of `compiled`. Fills in its solids, and adds
// their lights. After a stop request, they are incomplete.
void CompileSolids(const scene::InstancingPlan& plan, const std::stop_token& stop,
                   CompiledScene& compiled);

}  // namespace tessera::accel
