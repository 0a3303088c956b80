#include "common/model/formats/channel_packing.h"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <vector>

#include "common/image/bitmap.h"

namespace tessera::model {
namespace {

constexpr int kGreen = 1;
constexpr int kAlpha = 3;

bool IsOpaque(const image::Bitmap& bitmap) {
  return bitmap.rgba8.empty() ? bitmap.alpha.empty()
                              : std::ranges::min(bitmap.rgba8) >> 24 == UINT8_MAX;
}

uint8_t GetByte(const image::Bitmap& bitmap, size_t pixel, int channel) {
  if (!bitmap.rgba8.empty()) return bitmap.rgba8[pixel] >> (8 * channel);
  const float sample = channel == kAlpha ? bitmap.alpha[pixel] : bitmap.rgb[3 * pixel + channel];
  return std::lrint(std::clamp(sample, 0.0F, 1.0F) * UINT8_MAX);
}

absl::StatusOr<std::string> EncodeRgbaPng(const std::vector<uint8_t>& samples, png_uint_32 width,
                                          png_uint_32 height) {
  png_image png = {.version = PNG_IMAGE_VERSION,
                   .width = width,
                   .height = height,
                   .format = PNG_FORMAT_RGBA,
                   .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = 2 * samples.size() + 1024;
  std::string file(size, '\0');
  if (png_image_write_to_memory(&png, file.data(), &size, 0, samples.data(), 0, nullptr) == 0) {
    return InvalidArgumentError("{}", png.message);
  }
  return file.substr(0, size);
}

}  // namespace

absl::StatusOr<std::string> PackChannels(const std::array<std::string_view, 4>& files,
                                         size_t max_bytes) {
  std::map<std::string_view, image::Bitmap> bitmaps;
  size_t width = 1;
  size_t height = 1;
  for (const std::string_view file : files) {
    if (file.empty() || bitmaps.contains(file)) continue;
    image::Bitmap& bitmap = bitmaps[file];
    ASSIGN_OR_RETURN(bitmap, image::ReadCompactBitmap(file, max_bytes));
    if (size_t{1} * bitmap.width * bitmap.height <= width * height) continue;
    width = bitmap.width;
    height = bitmap.height;
  }
  std::vector<uint8_t> samples(4 * width * height, UINT8_MAX);
  for (int channel = 0; channel < 4; ++channel) {
    if (files[channel].empty()) continue;
    const image::Bitmap& bitmap = bitmaps[files[channel]];
    const int source_channel = channel == kAlpha && IsOpaque(bitmap) ? kGreen : channel;
    for (size_t y = 0; y < height; ++y) {
      const size_t source_row = y * bitmap.height / height * bitmap.width;
      for (size_t x = 0; x < width; ++x) {
        samples[4 * (y * width + x) + channel] =
            GetByte(bitmap, source_row + x * bitmap.width / width, source_channel);
      }
    }
  }
  return EncodeRgbaPng(samples, width, height);
}

}  // namespace tessera::model
