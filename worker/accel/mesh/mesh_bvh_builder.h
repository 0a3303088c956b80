// Builds the nodes of either level of a mesh BVH, by the binned surface area heuristic.
#pragma once

#include <span>
#include <stop_token>

#include "worker/accel/mesh/build_item.h"
#include "worker/accel/mesh/large_array.h"
#include "worker/kernel/geometry/triangle_scene.h"

namespace tessera::accel {

struct MeshBvhTree {
  LargeArray<kernel::MeshBvhNode> nodes;  // at least the root
  int depth = 0;                          // the most nodes on a path from the root
};

// Reorders `items`, which must be finite and not empty, and returns a tree whose leaves are ranges
// of at most `max_leaf_size` of them. Items of one leaf have distinct indices, so some may be in no
// leaf. It uses the calling thread's oneTBB arena. After a stop request, the tree is invalid.
MeshBvhTree BuildMeshBvhTree(std::span<BuildItem> items, int max_leaf_size,
                             const std::stop_token& stop = {});

}  // namespace tessera::accel
