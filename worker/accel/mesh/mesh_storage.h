// Owns the arrays of a kernel::TriangleScene, except those of the Scene's own meshes.
#pragma once

#include <memory>
#include <vector>

#include "common/model/triangle_mesh.h"
#include "worker/accel/mesh/large_array.h"
#include "worker/kernel/geometry/triangle_scene.h"

namespace tessera::accel {

struct BottomLevel;

struct MeshStorage {
  std::vector<std::unique_ptr<model::TriangleMesh>> deformed_meshes;
  std::vector<std::shared_ptr<const BottomLevel>> bottom_levels;
  LargeArray<kernel::MeshBvhNode> top_level_nodes;
  std::vector<kernel::MeshPlacement> placements;
  std::vector<kernel::MeshInstance> instances;
  std::vector<int32_t> instance_volumes;
  std::vector<kernel::KernelMesh> meshes;
};

}  // namespace tessera::accel
