#include "common/image/bitmap.h"

#include <algorithm>
#include <istream>
#include <memory>
#include <string>

#include "common/image/codec/memory_buffer.h"
#include "common/image/image_reader.h"

namespace tessera::image {
namespace {

// Returns the size of the color samples of `reader`, or an error if it exceeds a limit.
absl::StatusOr<size_t> GetDecodedBytes(const ImageReader& reader, size_t max_bytes) {
  const auto format_message = [&](size_t max_pixels) {
    return fmt::format("the {}x{} image exceeds the limit of {} pixels", reader.width(),
                       reader.height(), max_pixels);
  };
  if (reader.width() > kMaxBitmapPixels / reader.height()) {
    return absl::InvalidArgumentError(format_message(kMaxBitmapPixels));
  }
  const size_t pixel_bytes = reader.is_8_bit() ? sizeof(uint32_t) : Bitmap::kBytesPerPixel;
  const size_t byte_count = pixel_bytes * reader.width() * reader.height();
  if (byte_count > max_bytes) {
    return absl::ResourceExhaustedError(format_message(max_bytes / pixel_bytes));
  }
  return byte_count;
}

}  // namespace

void Bitmap::ExpandToFloats() {
  if (rgba8.empty()) return;
  const auto get_sample = [&](size_t pixel, int channel) {
    return static_cast<float>(rgba8[pixel] >> (8 * channel) & UINT8_MAX) / UINT8_MAX;
  };
  rgb.resize(3 * rgba8.size());
  for (size_t pixel = 0; pixel < rgba8.size(); ++pixel) {
    for (int channel = 0; channel < 3; ++channel) {
      rgb[3 * pixel + channel] = get_sample(pixel, channel);
    }
  }
  if (std::ranges::min(rgba8) >> 24 != UINT8_MAX) {
    alpha.resize(rgba8.size());
    for (size_t pixel = 0; pixel < rgba8.size(); ++pixel) alpha[pixel] = get_sample(pixel, 3);
  }
  rgba8 = std::vector<uint32_t>();
}

absl::StatusOr<Bitmap> ReadCompactBitmap(std::string_view file, size_t max_bytes) {
  MemoryBuffer buffer(file);
  std::istream stream(&buffer);
  ASSIGN_OR_RETURN(const std::unique_ptr<ImageReader> reader, ImageReader::Open(stream));
  RETURN_IF_ERROR(GetDecodedBytes(*reader, max_bytes).status());
  return reader->ReadCompactRows(0, static_cast<int>(reader->height()));
}

absl::StatusOr<size_t> GetCompactBitmapBytes(std::string_view file, size_t max_bytes) {
  MemoryBuffer buffer(file);
  std::istream stream(&buffer);
  ASSIGN_OR_RETURN(const std::unique_ptr<ImageReader> reader, ImageReader::Open(stream));
  return GetDecodedBytes(*reader, max_bytes);
}

absl::StatusOr<Bitmap> ReadBitmap(std::string_view file) {
  ASSIGN_OR_RETURN(Bitmap bitmap, ReadCompactBitmap(file));
  bitmap.ExpandToFloats();
  return bitmap;
}

}  // namespace tessera::image
