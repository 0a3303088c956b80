// Owen-scrambled Sobol points, padded in sets of four dimensions (Burley 2020, "Practical
// Hash-based Owen Scrambling"). A value depends only on the pixel, the sample index, the dimension
// and the seed, and every prefix of 2^k samples is stratified.
#pragma once

#include <cstdint>

#include "common/base/array.h"
#include "worker/kernel/base.h"

namespace tessera::kernel {

// The filter's x and y, and the lens's u and v.
inline constexpr int kCameraDimensionSet = 0;
inline constexpr int kFirstPathDimensionSet = 2;

// A sample index is below 2 to this power.
inline constexpr int kSobolIndexBits = 24;

// For each bit of the index, the direction numbers of dimensions 1 to 3 with their bits reversed.
// Those of dimension 0 form the identity.
inline constexpr auto kReversedSobolDirections = [] {
  // Joe and Kuo's primitive polynomials, with a bit for each coefficient, and initial numbers.
  constexpr Array<uint32_t, 3> kPolynomials = {0b11, 0b111, 0b1011};
  constexpr Array<uint32_t, 3> kInitialDirections = {0b1, 0b11, 0b100};
  Array<Array<int32_t, 3>, kSobolIndexBits> directions{};
  for (int dimension = 0; dimension < 3; ++dimension) {
    const int degree = dimension + 1;
    for (int bit = 0; bit < degree; ++bit)
      directions[bit][dimension] = static_cast<int32_t>(kInitialDirections[bit]);
    for (int bit = degree; bit < kSobolIndexBits; ++bit) {
      int32_t direction = directions[bit - degree][dimension] << degree;
      for (int lag = 1; lag <= degree; ++lag) {
        if ((kPolynomials[dimension] >> (degree - lag) & 1) != 0)
          direction ^= directions[bit - lag][dimension];
      }
      directions[bit][dimension] = direction;
    }
  }
  return directions;
}();

}  // namespace tessera::kernel

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// A bijection in which each input bit affects every output bit.
SIMD_INLINE VInt MixBits(VInt bits) {
  bits = (bits ^ ShiftRightLogical(bits, 16)) * 0x21F0AAAD;
  bits = (bits ^ ShiftRightLogical(bits, 15)) * 0x735A2D97;
  return bits ^ ShiftRightLogical(bits, 15);
}

// Reverses the low kSobolIndexBits bits of `bits`, and clears the others.
SIMD_INLINE VInt ReverseLowBits(VInt bits) {
  const auto swap_groups = [&](int group_size, int32_t mask) SIMD_LAMBDA {
    bits = ((bits >> group_size) & mask) | ((bits & mask) << group_size);
  };
  swap_groups(1, 0x555555);
  swap_groups(2, 0x333333);
  swap_groups(4, 0x0F0F0F);
  return (bits >> 16) | (bits & 0xFF00) | ((bits & 0xFF) << 16);
}

// Flips each bit by a hash of `seed` and the bits below it: Owen scrambling of a number whose bits
// are reversed (Laine and Karras 2011, with Vegdahl's constants).
SIMD_INLINE VInt ScrambleReversedBits(VInt bits, VInt seed) {
  bits = bits ^ (bits * 0x3D20ADEA);
  bits = (bits + seed) * ((seed >> 16) | 1);
  bits = bits ^ (bits * 0x05526C56);
  return bits ^ (bits * 0x53A22864);
}

// One sample of one pixel in each lane.
struct SobolSampler {
  static SIMD_INLINE SobolSampler Create(VInt x, VInt y, VInt sample_index, int32_t seed) {
    return {MixBits(((y << 16) | x) ^ MixBits(VInt(seed) + 0x3C6EF372)), sample_index};
  }

  // Returns the first `kCount` coordinates, in [0, 1), of the point in `dimension_set`.
  template <int kCount>
  SIMD_INLINE Array<VFloat, kCount> Get(int dimension_set) const {
    static_assert(kCount <= 4);
    const VInt seed = MixBits(pixel_seed + VInt(dimension_set + 1) * 0x61C88647);
    Array<VInt, kCount> reversed;
    reversed[0] = ShuffleIndex(seed);
#pragma GCC unroll 4
    for (int dimension = 1; dimension < kCount; ++dimension) reversed[dimension] = 0;
    VInt remaining_bits = reversed[0];
    for (int bit = 0; kCount > 1 && (remaining_bits > 0).Any(); ++bit) {
      const VInt bit_mask = (remaining_bits << 31) >> 31;
      remaining_bits = remaining_bits >> 1;
#pragma GCC unroll 4
      for (int dimension = 1; dimension < kCount; ++dimension) {
        reversed[dimension] =
            reversed[dimension] ^ (bit_mask & kReversedSobolDirections[bit][dimension - 1]);
      }
    }
    Array<VFloat, kCount> point;
#pragma GCC unroll 4
    for (int dimension = 0; dimension < kCount; ++dimension) {
      const VInt dimension_seed = MixBits(seed + (dimension + 1) * 0x12B9B0A1);
      point[dimension] = Convert<float>(ReverseLowBits(
                             ScrambleReversedBits(reversed[dimension], dimension_seed))) *
                         0x1p-24F;
    }
    return point;
  }

  // Returns 32 unstratified random bits that are particular to `dimension_set`.
  SIMD_INLINE VInt GetHash(int dimension_set) const {
    return MixBits(MixBits(pixel_seed + dimension_set) + sample_index);
  }

  // Permutes the sample indices of each range [2^k, 2^(k+1)), which decorrelates the dimension sets
  // and keeps small indices small.
  SIMD_INLINE VInt ShuffleIndex(VInt seed) const {
    const VInt index = sample_index & ((1 << kSobolIndexBits) - 1);
    const VInt highest_bit =
        Convert<int32_t>(BitCast<float>(BitCast<int32_t>(Convert<float>(index)) & 0x7F800000));
    const VInt shuffled = ReverseLowBits(ScrambleReversedBits(ReverseLowBits(index), seed));
    return highest_bit | (shuffled & Max(highest_bit - 1, 0));
  }

  VInt pixel_seed;
  VInt sample_index;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
