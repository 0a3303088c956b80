// The random part of a camera ray. A pixel filter is importance sampled, so each sample has the
// same weight and belongs to one pixel.
#pragma once

#include <cstdint>

#include "common/simd/transcendental-inl.h"
#include "worker/kernel/sampler/disk.h"
#include "worker/kernel/sampler/sobol.h"

namespace tessera::kernel {

enum class PixelFilter : uint8_t { kBox, kGaussian };

}  // namespace tessera::kernel

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct CameraSample {
  VFloat2 pixel_offset;  // from the pixel's center, rightward and downward
  VFloat2 lens;          // in the unit disk
};

// Maps `box_offset`, which is uniform in [-0.5, 0.5)², to the distribution of `filter`. The
// Gaussian has a standard deviation of half a pixel, and ends at three times that.
SIMD_INLINE VFloat2 SamplePixelFilter(PixelFilter filter, const VFloat2& box_offset) {
  if (filter == PixelFilter::kBox) return box_offset;
  constexpr float kStandardDeviation = 0.5F;
  constexpr float kEnclosedProbability = 0.988891F;  // 1 − exp(−3² / 2)
  // The disk's squared radius is uniform, and goes through the inverse of the radial distribution.
  VFloat2 disk = SampleUniformDisk(box_offset.x + 0.5F, box_offset.y + 0.5F);
  const VFloat uniform = Max(disk.x * disk.x + disk.y * disk.y, 1e-6F);
  const VFloat scale =
      Sqrt(LogNormalized(VFloat(1) - uniform * kEnclosedProbability) * -2 / uniform) *
      kStandardDeviation;
  return {disk.x * scale, disk.y * scale};
}

// Returns the camera sample of a path.
SIMD_INLINE CameraSample GetCameraSample(const SobolSampler& sampler, PixelFilter filter,
                                         bool has_lens) {
  if (!has_lens) {
    Array<VFloat, 2> point = sampler.Get<2>(kCameraDimensionSet);
    return {SamplePixelFilter(filter, {point[0] - 0.5F, point[1] - 0.5F}), {0, 0}};
  }
  Array<VFloat, 4> point = sampler.Get<4>(kCameraDimensionSet);
  return {SamplePixelFilter(filter, {point[0] - 0.5F, point[1] - 0.5F}),
          SampleUniformDisk(point[2], point[3])};
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
