// The plain data through which kernels read a texture. See texture_sampling-inl.h for lookups.
#pragma once

#include <cstdint>

namespace tessera::image {

// The values are serialized.
enum class WrapMode : uint8_t { kRepeat, kClamp, kMirror };

// Texel (x, y) has the index y * width + x, and row 0 is the top. Exactly one of `rgba8` and `rgb`
// is not null. Alpha is straight and linear.
struct TextureView {
  // The greatest index into `gamma_table`, which corresponds to a sample of 1.
  static constexpr int kMaxLevel = UINT16_MAX;

  int32_t width = 0;
  int32_t height = 0;

  // For an 8-bit file: red is in the lowest byte of a texel, and alpha in the highest.
  const uint32_t* rgba8 = nullptr;
  // The linear value of each of the 256 values of a color byte.
  const float* byte_table = nullptr;

  // For any other file: three samples for each texel.
  const float* rgb = nullptr;
  // One sample for each texel. Null if the texture is opaque.
  const float* alpha = nullptr;
  // The linear value of each level from 0 to kMaxLevel. Null if `rgb` is linear already.
  const float* gamma_table = nullptr;
};

struct TextureSampler {
  WrapMode wrap_u = WrapMode::kRepeat;
  WrapMode wrap_v = WrapMode::kRepeat;
  bool is_nearest = false;  // otherwise bilinear
};

}  // namespace tessera::image
