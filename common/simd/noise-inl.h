// Gradient noise after Perlin, "Improving noise" (2002), with a hash in place of his table.
#pragma once

#include "common/base/array.h"
#include "common/simd/simd-inl.h"

SIMD_BEGIN_TARGET();
namespace tessera::simd::SIMD_NAMESPACE {

// The position of a point between two planes of the lattice, along one axis.
struct LatticeAxis {
  static SIMD_INLINE LatticeAxis FromCoordinate(VDouble coordinate, int64_t stride) {
    const VDouble cell = Floor(coordinate);
    const VDouble t = coordinate - cell;
    const VInt64 key = Convert<int64_t>(Select(Abs(cell) < 0x1p52, cell, 0.0)) * stride;
    return {{key, key + stride}, {t, t - 1.0}, t * t * t * (t * (t * 6.0 - 15.0) + 10.0)};
  }

  Array<VInt64, 2> hash_keys;
  Array<VDouble, 2> offsets;
  VDouble fade;
};

// Returns the dot product of (x, y, z) with one of twelve gradients, which `key` selects.
SIMD_INLINE VDouble ComputeCornerGradient(VInt64 key, VDouble x, VDouble y, VDouble z) {
  const VInt64 hash = (key ^ (key >> 31)) * 0x2545F4914F6CDD1D;
  const VInt64 selector = (hash >> 32) & 0xFFFF;
  const VDouble first = Select(selector < 0x5555, y, x);
  const VDouble second = Select(selector < 0xAAAA, z, y);
  return Select(hash < 0, -first, first) + Select((hash << 1) < 0, -second, second);
}

// Returns a value in [-1, 1], which is 0 wherever all three coordinates are integers.
SIMD_INLINE VDouble PerlinNoise(VDouble x, VDouble y, VDouble z) {
  const LatticeAxis a = LatticeAxis::FromCoordinate(x, 0x1E3779B97F4A7C15);
  const LatticeAxis b = LatticeAxis::FromCoordinate(y, 0x42B2AE3D27D4EB4F);
  const LatticeAxis c = LatticeAxis::FromCoordinate(z, 0x165667B19E3779F9);
  const auto interpolate_x = [&](int j, int k) SIMD_LAMBDA {
    const VInt64 key = b.hash_keys[j] + c.hash_keys[k] + 0x27D4EB2F165667C5;
    return Lerp(
        ComputeCornerGradient(key + a.hash_keys[0], a.offsets[0], b.offsets[j], c.offsets[k]),
        ComputeCornerGradient(key + a.hash_keys[1], a.offsets[1], b.offsets[j], c.offsets[k]),
        a.fade);
  };
  constexpr double kMaxValue = 1.0364;  // the largest sum of these gradients
  return Lerp(Lerp(interpolate_x(0, 0), interpolate_x(1, 0), b.fade),
              Lerp(interpolate_x(0, 1), interpolate_x(1, 1), b.fade), c.fade) *
         (1 / kMaxValue);
}

}  // namespace tessera::simd::SIMD_NAMESPACE
SIMD_END_TARGET();
