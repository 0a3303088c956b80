#include "common/image/codec/exr_compression.h"

#include <libdeflate.h>

#include <cstdint>
#include <memory>
#include <utility>

namespace tessera::image {
namespace {

// Writes to `deltas` the even bytes of `pixels` and then the odd ones, each as its difference from
// the preceding byte of that sequence, plus 128.
void ApplyPredictor(const std::string& pixels, char* deltas) {
  const size_t half_size = pixels.size() / 2;
  const char* __restrict const input = pixels.data();
  char* __restrict const even = deltas;
  char* __restrict const odd = even + half_size;
  const auto encode_delta = [](char byte, char previous) {
    return static_cast<char>(byte - previous + 128);
  };
  even[0] = input[0];
  odd[0] = encode_delta(input[1], input[pixels.size() - 2]);
  for (size_t i = 1; i < half_size; ++i) {
    even[i] = encode_delta(input[2 * i], input[2 * i - 2]);
    odd[i] = encode_delta(input[2 * i + 1], input[2 * i - 1]);
  }
}

std::string InvertPredictor(const std::string& deltas) {
  const size_t size = deltas.size();
  std::string pixels(size, '\0');
  uint8_t byte = 128;
  for (size_t i = 0; i < size; ++i) {
    byte += deltas[i] - 128;
    pixels[2 * i < size ? 2 * i : (2 * i - size) | 1] = static_cast<char>(byte);
  }
  return pixels;
}

}  // namespace

std::string CompressExrChunk(std::string pixels) {
  thread_local const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)>
      compressor(libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  const size_t raw_size = pixels.size();
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a string would be filled with zeros first.
  const auto buffer = std::make_unique_for_overwrite<char[]>(2 * raw_size);
  char* const deltas = buffer.get();
  char* const chunk = deltas + raw_size;
  ApplyPredictor(pixels, deltas);
  const size_t chunk_size =
      libdeflate_zlib_compress(compressor.get(), deltas, raw_size, chunk, raw_size - 1);
  return chunk_size == 0 ? std::move(pixels) : std::string(chunk, chunk_size);
}

std::optional<std::string> DecompressExrChunk(std::string_view chunk, size_t raw_size) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string deltas(raw_size, '\0');
  if (libdeflate_zlib_decompress(decompressor.get(), chunk.data(), chunk.size(), deltas.data(),
                                 raw_size, nullptr) != LIBDEFLATE_SUCCESS) {
    return std::nullopt;
  }
  return InvertPredictor(deltas);
}

}  // namespace tessera::image
