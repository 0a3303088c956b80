// Bounds an intersection of half-spaces, so that a solid made of planes can be stored in a BVH.
#pragma once

#include <span>

#include "worker/accel/analytic_shape.h"

namespace tessera::accel {

// Returns bounds on the intersection of `box` and `half_spaces`, each of which is the set where
// `normal · point >= low`. The time is quadratic in the number of half-spaces.
math::Aabb ComputePolytopeBounds(const math::Aabb& box, std::span<const kernel::Slab> half_spaces);

}  // namespace tessera::accel
