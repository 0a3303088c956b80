// The origin of the rays that leave a hit.
#pragma once

#include "worker/kernel/base.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Returns a point short of the hit at `distance` by a few times its rounding error. A hit is where
// a ray enters a solid, so no offset is needed against self-intersection; this one keeps the point
// from falling behind a thin wall, or behind the other face of a corner.
SIMD_INLINE VFloat3 ComputeSpawnPoint(const VFloat3& origin, const VFloat3& direction,
                                      VFloat distance) {
  const VFloat offset = (MaxAbsComponent(origin) + distance) * 0x1p-21F;
  return origin + direction * (distance - Min(offset, distance * 0.5F));
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
