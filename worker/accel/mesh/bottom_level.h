// Builds the bottom levels of a mesh BVH; kernel/geometry/triangle_scene.h describes them.
#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "common/math/aabb.h"
#include "common/math/affine.h"
#include "common/model/triangle_mesh.h"
#include "worker/accel/mesh/mesh_bvh_builder.h"

namespace tessera::accel {

// One of the mesh instances whose triangles a bottom level has.
struct BottomLevelPart {
  // If this is a reflection, the bottom level has the second and third vertices exchanged.
  bool IsMirrored() const;

  const model::TriangleMesh* mesh;
  math::Affine object_from_mesh;
  int32_t instance_offset = 0;
};

// Owns the arrays of a kernel::BottomLevelBvh.
struct BottomLevel {
  kernel::BottomLevelBvh GetView() const {
    return {tree.nodes.data(), coordinates.data(), triangle_ids.data()};
  }

  MeshBvhTree tree;
  LargeArray<float> coordinates;
  LargeArray<kernel::TriangleId> triangle_ids;
  // Boxes that together contain all triangles. Under a rotation they are tighter than one box.
  std::vector<math::Aabb> bounds;
};

// `parts` must have between 1 and kernel::kMaxMeshBvhItems triangles in all. It uses the calling
// thread's oneTBB arena. After a stop request, the result must be discarded.
BottomLevel BuildBottomLevel(std::span<const BottomLevelPart> parts, const std::stop_token& stop);

// Returns a string that is equal for two lists of parts only if their bottom levels are. Returns an
// empty one if a mesh has no digest.
std::string ComputeBottomLevelKey(std::span<const BottomLevelPart> parts);

}  // namespace tessera::accel
