// Decides which shared CSG subtrees are instanced instead of copied. Copies are faster to trace, so
// a subtree is instanced only if copying would produce many primitives.
#pragma once

#include <cstdint>
#include <vector>

#include "common/scene/scene.h"

namespace tessera::scene {

inline constexpr int kMaxInstanceNesting = 8;
// A scene with at most this many primitives has no instances.
inline constexpr uint64_t kMaxCopiedPrimitives = 100'000;

struct InstancingPlan {
  std::vector<bool> is_instanced;  // indexed by CSG node
  // In ascending order, the large subtrees that are used once. A worker instances these too, so
  // that it can keep their BVHs while they or the camera move.
  std::vector<uint32_t> rigid_groups;
  // The number of primitives and instances, summed over the root and each instanced subtree.
  uint64_t primitive_count = 0;
  // The same sum for the operators that can enlarge the compiled scene, which are all except unions
  // and transforms.
  uint64_t operator_count = 0;
  // Every path to a model adds its instances, since only the triangles are shared.
  uint64_t mesh_instance_count = 0;
  // Each mesh counts once.
  uint64_t triangle_count = 0;
};

InstancingPlan PlanInstancing(const Scene& scene);

// Instances each node that has several parents and at least `min_primitives` primitives.
// `min_primitives` must be at least 2. A rigid group has at least `min_group_primitives`.
InstancingPlan PlanInstancingWithThreshold(const Scene& scene, uint64_t min_primitives,
                                           uint64_t min_group_primitives = kMaxCopiedPrimitives);

}  // namespace tessera::scene
