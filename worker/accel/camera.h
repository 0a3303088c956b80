// Compiles a scene's camera.
#pragma once

#include "common/scene/scene.h"
#include "worker/kernel/camera/kernel_camera.h"

namespace tessera::accel {

kernel::KernelCamera CompileCamera(const scene::Camera& camera, const scene::RenderOptions& options,
                                   const math::Affine& render_from_camera);

}  // namespace tessera::accel
