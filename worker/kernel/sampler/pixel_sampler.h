// The Whitted integrator's samples of a pixel.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "common/base/array.h"
#include "worker/kernel/sampler/camera_sample.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// One sample is at the center of the pixel and the lens, and four are on the rotated grid. Any
// other count is a rank-1 lattice, with one sample in each of that many rows and columns, shifted
// by a hash of the pixel's coordinates.
class PixelSampler {
 public:
  // Chooses the lattice whose closest two points are farthest apart.
  explicit PixelSampler(int sample_count, PixelFilter filter = PixelFilter::kBox, int32_t seed = 0)
      : sample_count_(sample_count), filter_(filter), seed_(seed) {
    int best_spacing = 0;
    for (int generator = 1; 2 * generator < sample_count; ++generator) {
      const int spacing =
          std::gcd(generator, sample_count) == 1 ? ComputeMinSpacingSquared(generator) : 0;
      if (spacing > best_spacing) lattice_generator_ = generator;
      best_spacing = std::max(best_spacing, spacing);
    }
  }

  SIMD_INLINE CameraSample GetCameraSample(int sample_index, VInt pixel_x, VInt pixel_y,
                                           bool has_lens) const {
    if (sample_count_ == 1) return {{0, 0}, {0, 0}};
    VFloat2 pixel_offset = SamplePixelFilter(filter_, GetBoxOffset(sample_index, pixel_x, pixel_y));
    if (!has_lens) return {pixel_offset, {0, 0}};
    Array<VFloat, 2> point =
        SobolSampler::Create(pixel_x, pixel_y, sample_index, seed_).Get<2>(kCameraDimensionSet);
    return {pixel_offset, SampleUniformDisk(point[0], point[1])};
  }

 private:
  // Returns an offset from the pixel's center, in [-0.5, 0.5)².
  SIMD_INLINE VFloat2 GetBoxOffset(int sample_index, VInt pixel_x, VInt pixel_y) const {
    if (sample_count_ == 4) {
      constexpr Array<float, 4> kEighths = {-1.0F, 3.0F, 1.0F, -3.0F};
      return {kEighths[sample_index] / 8, kEighths[(sample_index + 3) % 4] / 8};
    }
    VInt hash = pixel_x * 0x2C1B3C6D + pixel_y * 0x297A2D39 + seed_;
    hash = (hash ^ (hash >> 15)) * 0x5BD1E995;
    hash = hash ^ ((hash >> 16) & 0xFFFF);
    return {ComputeShiftedOffset(sample_index, hash),
            ComputeShiftedOffset(sample_index * lattice_generator_ % sample_count_, hash >> 16)};
  }

  int ComputeMinSpacingSquared(int generator) const {
    int min_spacing = sample_count_ * sample_count_;
    for (int dx = 1; dx * dx < min_spacing; ++dx) {
      const int row = dx * generator % sample_count_;
      const int dy = std::min(row, sample_count_ - row);
      min_spacing = std::min(min_spacing, dx * dx + dy * dy);
    }
    return min_spacing;
  }

  // Applies a Cranley-Patterson rotation, taken from the low bits of `hash`, to `stratum`.
  SIMD_INLINE VFloat ComputeShiftedOffset(int stratum, VInt hash) const {
    const VFloat shift = (Convert<float>(hash & 0x3FF) + 0.5F) * (1.0F / 0x400);
    const VFloat position = shift + static_cast<float>(stratum) / static_cast<float>(sample_count_);
    return position - Floor(position) - 0.5F;
  }

  int sample_count_;
  PixelFilter filter_;
  int32_t seed_;
  int lattice_generator_ = 1;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
