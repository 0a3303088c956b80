// Samples the unit disk.
#pragma once

#include "worker/kernel/base.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct VFloat2 {
  VFloat x;
  VFloat y;
};

// Returns a uniform point of the unit disk, by the concentric mapping (Shirley and Chiu 1997),
// which keeps the stratification of (u, v).
SIMD_INLINE VFloat2 SampleUniformDisk(VFloat u, VFloat v) {
  const VFloat x = u * 2 - 1;
  const VFloat y = v * 2 - 1;
  const VMask is_horizontal = Abs(x) > Abs(y);
  const VFloat radius = Select(is_horizontal, x, y);
  const VFloat angle = Select(radius == 0, VFloat(0), Select(is_horizontal, y, x) / radius) *
                       0.78539816F;  // within ±π/4, where these Taylor series are within 4e-7
  const VFloat square = angle * angle;
  const VFloat sine =
      angle * (((square * (-1.0F / 5040) + 1.0F / 120) * square - 1.0F / 6) * square + 1);
  const VFloat cosine =
      (((square * (1.0F / 40320) - 1.0F / 720) * square + 1.0F / 24) * square - 0.5F) * square + 1;
  return {radius * Select(is_horizontal, cosine, sine),
          radius * Select(is_horizontal, sine, cosine)};
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
