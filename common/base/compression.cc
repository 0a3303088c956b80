#include "common/base/compression.h"

#include <zstd.h>

#include "common/base/status.h"

namespace tessera {

std::string Compress(std::string_view bytes) {
  std::string compressed(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress(compressed.data(), compressed.size(), bytes.data(), bytes.size(), 1);
  TESSERA_CHECK(ZSTD_isError(size) == 0);
  return compressed.substr(0, size);
}

std::optional<std::string> Decompress(std::string_view compressed, size_t max_bytes) {
  // ZSTD_CONTENTSIZE_UNKNOWN and ZSTD_CONTENTSIZE_ERROR exceed any `max_bytes`.
  const auto size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  if (size > max_bytes) return std::nullopt;
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, compressed.data(), compressed.size()) != size) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace tessera
