// Limits the value of one sample, which removes fireflies at the cost of bias.
#pragma once

#include "worker/kernel/base.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Returns `part` of a sample's `radiance`, scaled by the factor that brings the largest channel of
// `radiance` down to `limit`. So the hue is kept, and the parts still sum to the whole. A `limit`
// of 0 means none.
SIMD_INLINE VFloat3 ClampSample(const VFloat3& part, const VFloat3& radiance, float limit) {
  if (limit == 0) return part;
  const VFloat peak = MaxAbsComponent(radiance);
  return Select(peak > limit, VFloat3{part.x / peak, part.y / peak, part.z / peak} * limit, part);
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
