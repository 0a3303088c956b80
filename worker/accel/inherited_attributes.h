// The combined effect of the modifiers above a CSG node.
#pragma once

#include <cstdint>
#include <vector>

#include "common/scene/scene.h"
#include "worker/kernel/geometry/analytic_shape.h"
#include "worker/kernel/geometry/surface_attributes.h"

namespace tessera::accel {

// Transforms compose. Of the other modifiers, the outermost of each kind applies, and `paint` and
// `material` are one kind.
struct InheritedAttributes {
  math::Affine render_from_object;
  int32_t paint_shader = kernel::kInvalidIndex;  // a shader index
  int32_t paint_transform = kernel::kInvalidIndex;
  kernel::SurfaceAttributes surface;
};

// Updates `attributes` to those of the child of `modifier`, and appends any transform that they
// refer to. Ignores `glass`, whose effect depends on the Boolean operations around it.
void ApplyModifier(const scene::CsgNode& modifier, InheritedAttributes& attributes,
                   const scene::Scene& scene, std::vector<kernel::Affine3f>& transforms);

// Returns the term that the id of a solid gains from child `child_index` of the node `node_index`
// (common/scene/solid_ids.h). A leaf has its own term at index 0.
inline uint32_t GetIdOffset(const scene::Scene& scene, uint32_t node_index, int child_index) {
  return scene.id_offsets.empty() ? 0 : scene.id_offsets[node_index][child_index];
}

// Appends `object_from_render` to `transforms`, and returns its index.
int32_t AddTransform(const math::Affine& object_from_render,
                     std::vector<kernel::Affine3f>& transforms);

}  // namespace tessera::accel
