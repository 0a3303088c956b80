// Converts one sample of an EXR's pixels, whose type is kHalf or kFloat. It needs Imath's headers.
#pragma once

#define IMATH_HALF_NO_LOOKUP_TABLE
#include <half.h>

#include <algorithm>
#include <cstring>

#include "common/image/pixel_layout.h"

namespace tessera::image {

inline float DecodeFloatSample(const char* bytes, PixelType pixel_type) {
  if (pixel_type == PixelType::kHalf) {
    imath_half_bits_t bits = 0;
    std::memcpy(&bits, bytes, sizeof(bits));
    return imath_half_to_float(bits);
  }
  float value = 0;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

// A half is clamped to its finite range.
inline void EncodeFloatSample(float value, PixelType pixel_type, char* bytes) {
  if (pixel_type == PixelType::kHalf) {
    const imath_half_bits_t bits =
        imath_float_to_half(std::clamp<float>(value, -HALF_MAX, HALF_MAX));
    std::memcpy(bytes, &bits, sizeof(bits));
  } else {
    std::memcpy(bytes, &value, sizeof(value));
  }
}

}  // namespace tessera::image
