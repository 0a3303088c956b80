// A minimal device, made of the shared kernel headers with scalar types and no Highway.
#pragma once

#include <array>

#include "worker/kernel/kernel_scene.h"

namespace tessera::test {

// Returns the color of pixel (x, y) from the Whitted integrator, with no BVH. The scene may have
// only single opaque primitives that do not coincide, with constant shaders and no material
// overrides.
std::array<float, 3> RenderPixelWithScalarKernel(const kernel::KernelScene& scene, int x, int y);

}  // namespace tessera::test
