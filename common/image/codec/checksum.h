// The checksum that a PPM or EXR file embeds in its header: the CRC-32 of the entire file, computed
// with kChecksumPlaceholder in place of the checksum field. A PNG has a CRC-32 in each chunk.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/image/image_writer.h"

namespace tessera::image {

inline constexpr std::string_view kChecksumPlaceholder = "00000000";

// The bytes that directly precede the checksum field. In an EXR they are the name, type and size of
// an attribute.
inline constexpr std::string_view kPpmChecksumPrefix = " crc32 ";
inline constexpr std::string_view kExrChecksumPrefix = {"tessera/crc32\0string\0\x08\0\0\0", 25};

// Returns the CRC-32 of the data whose CRC-32 is `crc`, followed by `bytes`. That of no data is 0.
uint32_t UpdateCrc32(uint32_t crc, std::string_view bytes);

// Returns eight lowercase hexadecimal digits.
std::string FormatChecksum(uint32_t crc);

// Forwards writes to a ByteSink and computes their checksum without buffering them.
class ChecksumSink {
 public:
  explicit ChecksumSink(ByteSink sink) : sink_(std::move(sink)) {}

  // Writes may come in any order, but must not overlap.
  void WriteBytes(uint64_t offset, std::string bytes);
  // Overwrites the placeholder at `field_offset`. All bytes of the file must have been written.
  void WriteChecksum(uint64_t field_offset);

 private:
  // A run of contiguous writes.
  struct Extent {
    uint64_t offset;
    uint64_t size = 0;
    uint32_t crc = 0;
  };

  ByteSink sink_;
  std::vector<Extent> extents_;
};

}  // namespace tessera::image
