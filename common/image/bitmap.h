// A decoded image. Decoding expands gray to three equal channels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace tessera::image {

// Texture sampling addresses a sample with a 32-bit index.
inline constexpr int64_t kMaxBitmapPixels = int64_t{1} << 29;
// The limit on a linear sample. It leaves a factor of 3e8 for lighting before a float overflows.
inline constexpr float kMaxSampleMagnitude = 1e30F;

// The arrays are row-major, from the top. Either `rgba8` or `rgb` is empty.
struct Bitmap {
  static constexpr size_t kBytesPerPixel = 3 * sizeof(float);  // of `rgb`

  static Bitmap CreateBlack(int64_t width, int64_t height) {
    return {static_cast<int>(width), static_cast<int>(height),
            std::vector<float>(3 * width * height)};
  }

  // Converts `rgba8`, if the bitmap has it, to `rgb` and `alpha`.
  void ExpandToFloats();

  size_t GetMemoryBytes() const {
    return (rgb.size() + alpha.size()) * sizeof(float) + rgba8.size() * sizeof(uint32_t);
  }

  int width = 0;
  int height = 0;
  // Three finite samples for each pixel.
  std::vector<float> rgb;
  // True for an EXR or a Radiance HDR. Other formats store integers, which are scaled to [0, 1]
  // with no gamma decoding.
  bool is_linear = false;
  // With `rgb`: a sample in [0, 1] for each pixel, or none if the image is opaque.
  std::vector<float> alpha;
  // The pixels of an 8-bit file. Red is in the lowest byte, and alpha in the highest.
  std::vector<uint32_t> rgba8;
};

// Decodes the contents of a PNG, JPEG, Netpbm, EXR or Radiance HDR file, and keeps 8-bit pixels in
// `rgba8`. Returns kResourceExhausted only if the color samples would take more than `max_bytes`
// and a larger `max_bytes` would admit them.
absl::StatusOr<Bitmap> ReadCompactBitmap(std::string_view file, size_t max_bytes = SIZE_MAX);

// Returns the size of the color samples that ReadCompactBitmap would decode, or the error that it
// would return for the header.
absl::StatusOr<size_t> GetCompactBitmapBytes(std::string_view file, size_t max_bytes);

// Like ReadCompactBitmap, but the result always has `rgb`.
absl::StatusOr<Bitmap> ReadBitmap(std::string_view file);

}  // namespace tessera::image
