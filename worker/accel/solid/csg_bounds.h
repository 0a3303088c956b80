// Bounds of CSG nodes and of instanced subtrees.
#pragma once

#include <span>
#include <vector>

#include "common/scene/scene.h"
#include "worker/kernel/bvh.h"

namespace tessera::accel {

// Returns the bounds of the solids under each CSG node, in that node's coordinate space.
std::vector<math::Aabb> ComputeNodeBounds(const scene::Scene& scene);

// Returns the world-space bounds of the scene's meshes, and of those of its solids that are
// bounded.
math::Aabb ComputeFiniteBounds(const scene::Scene& scene);

// A box and a sphere that both enclose the same geometry. The sphere's bounds stay tight under
// rotation.
struct BoundingVolume {
  static BoundingVolume FromPrimRefs(std::span<const kernel::PrimRef> prim_refs);

  math::Aabb ComputeTransformedBounds(const math::Affine& transform) const;

  math::Aabb box;
  math::Affine object_from_unit_sphere;
};

math::Aabb TransformAabb(const math::Aabb& box, const math::Affine& transform);

}  // namespace tessera::accel
