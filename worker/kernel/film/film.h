// Accumulates the samples of one block of pixels.
#pragma once

#include <bit>
#include <cstdint>

#include "common/base/array.h"
#include "common/image/channel.h"
#include "common/image/rect.h"
#include "worker/kernel/soa.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

using image::Channel;

// Pixels are indexed in groups of 4×4, so that the lanes of a vector are neighbors. Groups run down
// the block and then across it.
class Film {
 public:
  static constexpr int kGroupSide = 4;
  static_assert(kBlockHeight == 16, "GetPixelCoordinates assumes four groups to a column");

  struct PixelCoordinates {
    VInt x;
    VInt y;
  };

  // Returns the coordinates in the block of the pixels from `first_pixel` on.
  static SIMD_INLINE PixelCoordinates GetPixelCoordinates(int first_pixel) {
    const VInt pixel = VInt::Iota() + first_pixel;
    return {((pixel >> 6) << 2) | (pixel & 3), (pixel >> 2) & 15};
  }

  // Returns the index of pixel (x, y), where `x` is a multiple of kGroupSide. The rest of that row
  // of the group follows it.
  static SIMD_INLINE int GetGroupRowIndex(int x, int y) {
    return x * kBlockHeight + y * kGroupSide;
  }

  static SIMD_INLINE int GetPixelIndex(int x, int y) {
    return GetGroupRowIndex(x - x % kGroupSide, y) + x % kGroupSide;
  }

  // Returns the number of indices that cover `block`, in whole columns of groups.
  static SIMD_INLINE int GetPaddedPixelCount(const image::Rect& block) {
    return image::DivideRoundingUp(block.width, kGroupSide) * kGroupSide * kBlockHeight;
  }

  SIMD_INLINE SoaArray<float>& operator[](Channel channel) {
    return channels_[static_cast<int>(channel)];
  }
  SIMD_INLINE const SoaArray<float>& operator[](Channel channel) const {
    return channels_[static_cast<int>(channel)];
  }

  // These access `first_channel` and the next two.
  SIMD_INLINE VFloat3 LoadVector(Channel first_channel, int index) const {
    const SoaArray<float>* const channels = &(*this)[first_channel];
    return {channels[0].Load(index), channels[1].Load(index), channels[2].Load(index)};
  }
  SIMD_INLINE void StoreVector(Channel first_channel, int index, const VFloat3& vector) {
    SoaArray<float>* const channels = &(*this)[first_channel];
    channels[0].Store(index, vector.x);
    channels[1].Store(index, vector.y);
    channels[2].Store(index, vector.z);
  }

  // Zeroes the channels up to and including `last_channel`.
  SIMD_INLINE void Clear(const image::Rect& block, Channel last_channel) {
    for (int channel = 0; channel <= static_cast<int>(last_channel); ++channel) {
      for (int index = 0; index < GetPaddedPixelCount(block); index += kSimdWidth)
        channels_[channel].Store(index, 0);
    }
  }

  // Divides the channels up to and including `last_channel` by `sample_count`.
  SIMD_INLINE void AverageSamples(const image::Rect& block, Channel last_channel,
                                  int sample_count) {
    for (int channel = 0; channel <= static_cast<int>(last_channel); ++channel) {
      for (int index = 0; index < GetPaddedPixelCount(block); index += kSimdWidth) {
        channels_[channel].Store(index,
                                 channels_[channel].Load(index) / static_cast<float>(sample_count));
      }
    }
  }

  // Adds `values` to consecutive channels from `first_channel`, in `lanes`. `pixel_indices` has a
  // pixel for each lane, in ascending order, and `remaining_count` valid entries.
  template <int kCount>
  SIMD_INLINE void AddSample(Channel first_channel, const int32_t* pixel_indices,
                             int remaining_count, VMask lanes,
                             const Array<VFloat, kCount>& values) {
    SoaArray<float>* const channels = &(*this)[first_channel];
    if (IsContiguous(pixel_indices, remaining_count)) {
#pragma GCC unroll 4
      for (int i = 0; i < kCount; ++i) {
        channels[i].MaskedStore(pixel_indices[0], lanes,
                                channels[i].Load(pixel_indices[0]) + values[i]);
      }
      return;
    }
    for (uint32_t lane_bits = lanes.ToBits(); lane_bits != 0; lane_bits &= lane_bits - 1) {
      const int lane = std::countr_zero(lane_bits);
#pragma GCC unroll 4
      for (int i = 0; i < kCount; ++i)
        channels[i].values[pixel_indices[lane]] += ExtractLane(values[i], lane);
    }
  }

 private:
  Array<SoaArray<float>, image::kChannelCount> channels_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
