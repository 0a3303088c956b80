// Builds the BVH that kernel/light/light_bvh.h descends.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/kernel/light/light_tables.h"

namespace tessera::accel {

struct LightRef {
  kernel::LightBounds bounds;  // Its power is positive and finite.
  int32_t light_index;
};

// See KernelLights::bvh_nodes and bvh_left_counts.
struct LightBvh {
  std::vector<kernel::LightBvhNode> nodes;
  std::vector<int32_t> left_counts;
};

// Reorders `refs` to the order of the leaves.
LightBvh BuildLightBvh(std::span<LightRef> refs);

}  // namespace tessera::accel
