// Builds a BVH by the binned surface area heuristic.
#pragma once

#include <stop_token>
#include <vector>

#include "worker/kernel/bvh.h"

namespace tessera::accel {

// Owns the arrays of a kernel::Bvh.
struct BvhStorage {
  kernel::Bvh GetView() const { return {unbounded_refs, nodes, bounds}; }

  std::vector<kernel::PrimRef> unbounded_refs;
  std::vector<kernel::BvhNode> nodes;
  math::Aabb bounds;
};

// Returns a BVH with a leaf for each of `prim_refs`, whose bounds must not be empty. It uses the
// calling thread's oneTBB arena, and the result does not depend on the number of threads. After a
// stop request, it may be empty.
BvhStorage BuildBvh(std::vector<kernel::PrimRef> prim_refs, const std::stop_token& stop = {});

}  // namespace tessera::accel
