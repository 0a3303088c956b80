// Bounds a long or large triangle by several boxes, before the BVH is built, after Karras and Aila,
// "Fast parallel construction of high-quality bounding volume hierarchies" (2013), section 4.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "worker/accel/mesh/build_item.h"

namespace tessera::accel {

using TriangleVertices = std::array<Float32x4, 3>;

inline VectorBox ComputeTriangleBounds(const TriangleVertices& vertices) {
  return {Min(Min(vertices[0], vertices[1]), vertices[2]),
          Max(Max(vertices[0], vertices[1]), vertices[2])};
}

// Returns a value in proportion to which a triangle should be split: about the cube root of the
// surface area that its box has in excess of infinitely many small ones.
float ComputeSplitPriority(const TriangleVertices& vertices);

// Fills `pieces` with items of `index` whose boxes together cover the triangle. They are cut along
// the planes of an octree over `scene_bounds`, where the BVH is likely to be split too.
void SplitTriangle(const TriangleVertices& vertices, uint32_t index, const VectorBox& scene_bounds,
                   std::span<BuildItem> pieces);

}  // namespace tessera::accel
