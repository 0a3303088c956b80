#include "common/image/codec/image_verification.h"

#include <fmt/core.h>
#include <openexr.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "common/image/codec/checksum.h"
#include "common/image/codec/exr_compression.h"
#include "common/image/pixel_layout.h"

namespace tessera::image {
namespace {

// The result is shorter than `size` at the end of the file.
std::string ReadBytes(std::istream& file, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

bool IsAtEnd(std::istream& file) {
  return file.peek() == std::istream::traits_type::eof() && !file.bad();
}

// Extends `crc` by the next `size` bytes of the file, or by as many as remain.
uint32_t UpdateCrc32FromStream(uint32_t crc, std::istream& file, uint64_t size) {
  constexpr uint64_t kBufferSize = 64 << 10;
  while (size > 0 && file.good()) {
    const std::string bytes = ReadBytes(file, std::min(size, kBufferSize));
    crc = UpdateCrc32(crc, bytes);
    size -= bytes.size();
  }
  return crc;
}

uint32_t DecodePngInteger(const std::string& bytes) {
  return png_get_uint_32(reinterpret_cast<png_const_bytep>(bytes.data()));
}

// Counts the samples of an ASCII raster. Stricter than the PPM reader: returns nullopt unless each
// sample is followed by exactly one space or newline, as the writer formats it.
std::optional<uint64_t> CountAsciiSamples(std::istream& file) {
  uint64_t sample_count = 0;
  int sample = -1;
  while (file.good()) {
    for (const char c : ReadBytes(file, 64 << 10)) {
      if (c >= '0' && c <= '9') {
        sample = 10 * std::max(sample, 0) + (c - '0');
        if (sample > UINT8_MAX) return std::nullopt;
      } else {
        if (sample < 0 || (c != ' ' && c != '\n')) return std::nullopt;
        sample = -1;
        ++sample_count;
      }
    }
  }
  return sample < 0 ? std::optional(sample_count) : std::nullopt;
}

// EXR is little-endian, like every supported processor. Missing bytes read as 0.
template <typename Value>
Value DecodeExrValue(std::string_view bytes) {
  std::array<char, sizeof(Value)> padded = {};
  bytes.copy(padded.data(), padded.size());
  Value value;
  std::memcpy(&value, padded.data(), sizeof(value));
  return value;
}

std::string_view ConsumeBytes(std::string_view& input, size_t size) {
  const std::string_view bytes = input.substr(0, size);
  input.remove_prefix(bytes.size());
  return bytes;
}

std::string_view ConsumeNullTerminatedString(std::string_view& input) {
  const std::string_view text = ConsumeBytes(input, input.find('\0'));
  ConsumeBytes(input, 1);
  return text;
}

struct ExrLayout {
  size_t header_size;
  int64_t first_row;
  int64_t row_count;
  uint64_t row_size;
  int rows_per_chunk;
};

std::optional<ExrLayout> ParseLegacyExrHeader(std::string_view header) {
  constexpr auto kAttributeNames = std::to_array<std::string_view>(
      {"type", "compression", "dataWindow", "displayWindow", "lineOrder", "pixelAspectRatio",
       "screenWindowCenter", "screenWindowWidth", "channels", "worldToCamera", "worldToNDC",
       "tessera", "tessera/depth", "tessera/fov", "tessera/samples"});
  std::string_view input = header.substr(8);
  std::map<std::string_view, std::string_view> attributes;
  for (const std::string_view name : kAttributeNames) {
    if (ConsumeNullTerminatedString(input) != name) return std::nullopt;
    ConsumeNullTerminatedString(input);  // the type
    const auto size = DecodeExrValue<uint32_t>(ConsumeBytes(input, 4));
    attributes[name] = ConsumeBytes(input, size);
  }
  if (!input.starts_with('\0')) return std::nullopt;

  uint64_t pixel_size = 0;
  for (std::string_view list = attributes["channels"];
       !ConsumeNullTerminatedString(list).empty();) {
    pixel_size += DecodeExrValue<int32_t>(ConsumeBytes(list, 16)) == EXR_PIXEL_HALF ? 2 : 4;
  }
  const auto [min_x, min_y, max_x, max_y] =
      DecodeExrValue<std::array<int32_t, 4>>(attributes["dataWindow"]);
  const int64_t width = int64_t{max_x} - min_x + 1;
  const int64_t height = int64_t{max_y} - min_y + 1;
  // These limits bound the buffers for a corrupt header.
  constexpr int64_t kMaxSide = 65'536;
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxSide ||
      pixel_size > sizeof(float) * kChannelCount) {
    return std::nullopt;
  }
  const auto compression = DecodeExrValue<uint8_t>(attributes["compression"]);
  if (compression != EXR_COMPRESSION_NONE && compression != EXR_COMPRESSION_ZIP) {
    return std::nullopt;
  }
  return ExrLayout{.header_size = header.size() - input.size() + 1,
                   .first_row = min_y,
                   .row_count = height,
                   .row_size = pixel_size * width,
                   .rows_per_chunk = compression == EXR_COMPRESSION_ZIP ? kBandHeight : 1};
}

}  // namespace

bool VerifyEmbeddedChecksum(std::istream& file, size_t field_offset) {
  uint32_t crc = UpdateCrc32FromStream(0, file, field_offset);
  const std::string stored_checksum = ReadBytes(file, kChecksumPlaceholder.size());
  crc = UpdateCrc32FromStream(UpdateCrc32(crc, kChecksumPlaceholder), file, UINT64_MAX);
  return stored_checksum == FormatChecksum(crc);
}

bool VerifyPngChunks(std::istream& file) {
  constexpr int kSignatureSize = 8;
  file.ignore(kSignatureSize);
  for (std::string type; type != "IEND";) {
    const std::string length = ReadBytes(file, 4);
    type = ReadBytes(file, 4);
    if (!file) return false;
    const uint32_t crc =
        UpdateCrc32FromStream(UpdateCrc32(0, type), file, DecodePngInteger(length));
    const std::string stored_crc = ReadBytes(file, 4);
    if (!file || DecodePngInteger(stored_crc) != crc) return false;
  }
  return IsAtEnd(file);
}

bool VerifyLegacyPpm(std::istream& file, std::string_view header, size_t digest_end,
                     const Rect& bounds) {
  const std::string expected_fields = fmt::format("\n{} {}\n255\n", bounds.width, bounds.height);
  if (bounds.area() == 0 || !header.substr(digest_end).starts_with(expected_fields)) return false;
  const auto header_size = static_cast<std::streamoff>(digest_end + expected_fields.size());
  const uint64_t sample_count = uint64_t{3} * bounds.area();
  if (header.starts_with("P3")) return CountAsciiSamples(file.seekg(header_size)) == sample_count;
  const std::streamoff file_size = file.seekg(0, std::ios::end).tellg();
  return header.starts_with("P6") && std::cmp_equal(file_size - header_size, sample_count);
}

bool VerifyLegacyExr(std::istream& file, std::string_view header) {
  const std::optional<ExrLayout> layout = ParseLegacyExrHeader(header);
  if (!layout) return false;
  const int64_t chunk_count = (layout->row_count - 1) / layout->rows_per_chunk + 1;
  file.seekg(static_cast<std::streamoff>(layout->header_size));
  const std::string table = ReadBytes(file, sizeof(uint64_t) * chunk_count);
  std::string_view chunk_offsets = table;
  uint64_t offset = layout->header_size + table.size();
  for (int64_t row = 0; row < layout->row_count; row += layout->rows_per_chunk) {
    const uint64_t raw_size =
        layout->row_size * std::min<int64_t>(layout->rows_per_chunk, layout->row_count - row);
    const auto y = DecodeExrValue<int32_t>(ReadBytes(file, 4));
    const auto size = DecodeExrValue<uint32_t>(ReadBytes(file, 4));
    if (DecodeExrValue<uint64_t>(ConsumeBytes(chunk_offsets, 8)) != offset ||
        y != layout->first_row + row || size > raw_size) {
      return false;
    }
    const std::string chunk = ReadBytes(file, size);
    if (!file || (size < raw_size && !DecompressExrChunk(chunk, raw_size))) return false;
    offset += 8 + size;
  }
  return IsAtEnd(file);
}

}  // namespace tessera::image
