// Texture lookups: in double precision for GML's operators, and in single precision for the
// materials of models. In both, v points up, and any coordinate is safe, including NaN.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "common/image/texture_view.h"
#include "common/simd/gather-inl.h"

SIMD_BEGIN_TARGET();
namespace tessera::image::SIMD_NAMESPACE {

using namespace simd::SIMD_NAMESPACE;

inline constexpr int kAlphaChannel = 3;

inline constexpr auto kByteAlphas = [] {
  Array<float, UINT8_MAX + 1> alphas{};
  for (int byte = 0; byte <= UINT8_MAX; ++byte) alphas[byte] = static_cast<float>(byte) / UINT8_MAX;
  return alphas;
}();

// The two texels whose centers a coordinate lies between. `Real` is VFloat or VDouble.
template <typename Real>
struct BilinearTaps {
  static SIMD_INLINE BilinearTaps FromCoordinate(Real coordinate, int texel_count, WrapMode wrap,
                                                 bool is_nearest = false) {
    if (wrap == WrapMode::kRepeat) coordinate = coordinate - Floor(coordinate);
    if (wrap == WrapMode::kMirror) {
      coordinate = Abs(coordinate - Floor(coordinate * 0.5F + 0.5F) * 2);
    }
    const Real first_index = 0;
    const Real last_index = texel_count - 1;
    // Clamping turns NaN into 0.
    const Real scaled = Clamp(coordinate, 0, 1) * texel_count;
    const Real position = is_nearest ? Min(Floor(scaled), last_index) : scaled - 0.5F;
    const Real lower = Floor(position);
    const bool repeats = wrap == WrapMode::kRepeat;
    return {Select(lower < 0, repeats ? last_index : first_index, lower),
            Select(lower >= last_index, repeats ? first_index : last_index, lower + 1),
            position - lower};
  }

  Real lower_index;
  Real upper_index;
  Real upper_weight;
};

// Returns `channel` of the texels at `index`.
SIMD_INLINE VDouble FetchSamples(const TextureView& texture, int channel, VDouble index,
                                 bool is_raw) {
  const bool is_decoded = !is_raw && channel != kAlphaChannel;
  if (texture.rgba8 != nullptr) {
    auto samples = index.ToArray();
    for (double& sample : samples) {
      const uint8_t byte = texture.rgba8[static_cast<int32_t>(sample)] >> (8 * channel);
      sample = is_decoded ? texture.byte_table[byte] : static_cast<float>(byte) / UINT8_MAX;
    }
    return VDouble::Load(samples.data());
  }
  if (channel == kAlphaChannel) {
    return texture.alpha == nullptr ? VDouble(1.0) : GatherFloats(texture.alpha, index);
  }
  const VDouble samples = GatherFloats(texture.rgb + channel, index * 3.0);
  if (!is_decoded || texture.gamma_table == nullptr) return samples;
  return GatherFloats(texture.gamma_table, samples * TextureView::kMaxLevel + 0.5);
}

// Returns `channel` of the repeating texture at (u, v). It is linear, or with `is_raw` as the file
// stores it. Texels are finite floats, so their differences as doubles cannot overflow.
SIMD_INLINE VDouble SampleBilinear(const TextureView& texture, int channel, VDouble u, VDouble v,
                                   bool is_raw = false) {
  const auto x = BilinearTaps<VDouble>::FromCoordinate(u, texture.width, WrapMode::kRepeat);
  const auto y = BilinearTaps<VDouble>::FromCoordinate(-v, texture.height, WrapMode::kRepeat);
  const auto interpolate_row = [&](VDouble row) SIMD_LAMBDA {
    const VDouble row_start = row * texture.width;
    return Lerp(FetchSamples(texture, channel, row_start + x.lower_index, is_raw),
                FetchSamples(texture, channel, row_start + x.upper_index, is_raw), x.upper_weight);
  };
  return Lerp(interpolate_row(y.lower_index), interpolate_row(y.upper_index), y.upper_weight);
}

// The texels that a filtered lookup reads, and their weights.
struct TexelFootprint {
  static SIMD_INLINE TexelFootprint FromCoordinates(const TextureView& texture,
                                                    TextureSampler sampler, VFloat u, VFloat v) {
    using Taps = BilinearTaps<VFloat>;
    const Taps x = Taps::FromCoordinate(u, texture.width, sampler.wrap_u, sampler.is_nearest);
    const Taps y =
        Taps::FromCoordinate(VFloat(1) - v, texture.height, sampler.wrap_v, sampler.is_nearest);
    // Above 2^24, the last index may have been rounded up.
    const auto to_index = [](VFloat index, int32_t count)
                              SIMD_LAMBDA { return Min(Convert<int32_t>(index), count - 1); };
    const VInt left = to_index(x.lower_index, texture.width);
    const VInt right = to_index(x.upper_index, texture.width);
    const VInt top = to_index(y.lower_index, texture.height) * texture.width;
    const VInt bottom = to_index(y.upper_index, texture.height) * texture.width;
    return {top + left, top + right, bottom + left, bottom + right, x.upper_weight, y.upper_weight};
  }

  // Lets the cache misses of all lanes overlap, in a texture of floats.
  SIMD_INLINE void Prefetch(const TextureView& texture) const {
    for (int lane = 0; texture.rgb != nullptr && lane < kSimdWidth; ++lane) {
      __builtin_prefetch(texture.rgb + size_t{3} * ExtractLane(top_left, lane));
      __builtin_prefetch(texture.rgb + size_t{3} * ExtractLane(bottom_left, lane));
    }
  }

  VInt top_left;
  VInt top_right;
  VInt bottom_left;
  VInt bottom_right;
  VFloat right_weight;
  VFloat bottom_weight;
};

// Red, green, blue and alpha.
using TexelVector = float __attribute__((vector_size(16)));

template <bool kIsByte>
SIMD_INLINE TexelVector DecodeTexel(const TextureView& texture, uint32_t index) {
  if constexpr (kIsByte) {
    const uint32_t bytes = texture.rgba8[index];
    const float* const table = texture.byte_table;
    return TexelVector{table[bytes & UINT8_MAX], table[bytes >> 8 & UINT8_MAX],
                       table[bytes >> 16 & UINT8_MAX], kByteAlphas[bytes >> 24]};
  } else {
    const float* const rgb = texture.rgb + size_t{3} * index;
    const float alpha = texture.alpha == nullptr ? 1 : texture.alpha[index];
    if (texture.gamma_table == nullptr) return TexelVector{rgb[0], rgb[1], rgb[2], alpha};
    const auto decode = [&](float sample) SIMD_LAMBDA {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative.
      return texture.gamma_table[static_cast<int32_t>(sample * TextureView::kMaxLevel + 0.5F)];
    };
    return TexelVector{decode(rgb[0]), decode(rgb[1]), decode(rgb[2]), alpha};
  }
}

// Linear color, and straight alpha.
struct Rgba {
  VFloat r;
  VFloat g;
  VFloat b;
  VFloat a;
};

// Returns 0 outside `lanes`. Filtering one lane at a time is faster than 16 gather instructions,
// and after a bounce few lanes have the same texture.
SIMD_INLINE Rgba SampleRgba(const TextureView& texture, TextureSampler sampler, VFloat u, VFloat v,
                            VMask lanes = VMask::FirstN(kSimdWidth)) {
  const TexelFootprint footprint = TexelFootprint::FromCoordinates(texture, sampler, u, v);
  Array<TexelVector, kSimdWidth> results = {};
  const auto filter_lanes = [&]<bool kIsByte>() SIMD_LAMBDA {
    for (uint32_t lane_bits = lanes.ToBits(); lane_bits != 0; lane_bits &= lane_bits - 1) {
      const int lane = std::countr_zero(lane_bits);
      const auto interpolate_row = [&](const VInt& left, const VInt& right) SIMD_LAMBDA {
        const TexelVector first = DecodeTexel<kIsByte>(texture, ExtractLane(left, lane));
        return first + (DecodeTexel<kIsByte>(texture, ExtractLane(right, lane)) - first) *
                           ExtractLane(footprint.right_weight, lane);
      };
      const TexelVector top = interpolate_row(footprint.top_left, footprint.top_right);
      const TexelVector bottom = interpolate_row(footprint.bottom_left, footprint.bottom_right);
      results[lane] = top + (bottom - top) * ExtractLane(footprint.bottom_weight, lane);
    }
  };
  if (texture.rgba8 != nullptr) {
    filter_lanes.template operator()<true>();
  } else {
    footprint.Prefetch(texture);
    filter_lanes.template operator()<false>();
  }
  auto [red, green, blue, alpha] = RecordGather(results.data(), VInt::Iota()).LoadQuad().elements;
  return {red, green, blue, alpha};
}

}  // namespace tessera::image::SIMD_NAMESPACE
SIMD_END_TARGET();
