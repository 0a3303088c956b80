// Chooses the axes of render space, and the space of a rigid group (scene/instancing_plan.h).
//
// Bounding boxes are aligned to those axes. A scene is usually modeled axis-aligned and then
// rotated relative to the camera, so its boxes would be loose in camera space.
#pragma once

#include <cstdint>
#include <span>

#include "common/scene/scene.h"

namespace tessera::accel {

// Returns the render-from-camera rotation that makes the most primitives axis-aligned.
math::Affine ChooseRenderSpaceRotation(const scene::Scene& scene);

// Returns the transform from the space of the node `node_index` to one in which the most of its
// primitives are axis-aligned, and whose origin is among them. `primitive_counts` is indexed by
// node.
math::Affine ChooseGroupSpace(const scene::Scene& scene, std::span<const uint64_t> primitive_counts,
                              uint32_t node_index);

}  // namespace tessera::accel
