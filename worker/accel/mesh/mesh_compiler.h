// Compiles the models and meshes of a scene into a kernel::TriangleScene.
#pragma once

#include "worker/accel/compiled_scene.h"

namespace tessera::accel {

// Reads the scene, the shaders and `render_from_world` of `compiled`. Fills in its meshes, and adds
// their materials, lights, transforms and dielectric volumes. After a stop request, they are
// incomplete.
void CompileMeshes(const std::stop_token& stop, CompiledScene& compiled);

}  // namespace tessera::accel
