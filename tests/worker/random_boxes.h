// Seeded random inputs for the BVH builder.
#pragma once

#include <cmath>
#include <random>
#include <vector>

#include "worker/kernel/bvh.h"

namespace tessera::test {

// Returns `count` boxes in about [-10, 10]³, indexed from 0. Their sizes span three orders of
// magnitude, some are duplicates, and a few are unbounded.
inline std::vector<kernel::PrimRef> GenerateBoxes(int count, std::mt19937& random) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<kernel::PrimRef> refs;
  for (int index = 0; index < count; ++index) {
    math::Aabb box;
    const float size = std::pow(30.0F, uniform(random)) / 6;
    for (int axis = 0; axis < 3; ++axis) {
      box.lower[axis] = 10 * uniform(random);
      box.upper[axis] = box.lower[axis] + size * std::abs(uniform(random));
    }
    if (index % 17 == 16) box = refs[index / 2].bounds;
    if (index % 500 == 99) box = math::Aabb::Infinite();
    refs.push_back({box, index});
  }
  return refs;
}

}  // namespace tessera::test
