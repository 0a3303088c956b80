#include "common/image/codec/checksum.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>

#include "common/base/status.h"

namespace tessera::image {

uint32_t UpdateCrc32(uint32_t crc, std::string_view bytes) {
  // libdeflate resets the CRC when it is given a null pointer.
  return bytes.empty() ? crc : libdeflate_crc32(crc, bytes.data(), bytes.size());
}

std::string FormatChecksum(uint32_t crc) { return fmt::format("{:08x}", crc); }

void ChecksumSink::WriteBytes(uint64_t offset, std::string bytes) {
  if (extents_.empty() || extents_.back().offset + extents_.back().size != offset) {
    extents_.push_back({offset});
  }
  extents_.back().size += bytes.size();
  extents_.back().crc = UpdateCrc32(extents_.back().crc, bytes);
  sink_(offset, std::move(bytes));
}

void ChecksumSink::WriteChecksum(uint64_t field_offset) {
  std::ranges::sort(extents_, {}, &Extent::offset);
  uint32_t crc = 0;
  uint64_t file_size = 0;
  for (const Extent& extent : extents_) {
    TESSERA_CHECK(extent.offset == file_size);
    crc = crc32_combine(crc, extent.crc, static_cast<z_off_t>(extent.size));
    file_size += extent.size;
  }
  sink_(field_offset, FormatChecksum(crc));
}

}  // namespace tessera::image
