// OpenEXR's ZIP compression of one chunk. It needs no file context, unlike the library's, so
// workers compress the chunks that they render, and previews decompress them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tessera::image {

// Returns `pixels` unchanged if compression does not make them smaller, as the format requires.
// The size of `pixels` must be even and positive.
std::string CompressExrChunk(std::string pixels);

// Inverts CompressExrChunk, for a `chunk` that is smaller than its `raw_size`. Returns nullopt if
// `chunk` fails its Adler-32 checksum or does not decompress to `raw_size` bytes.
std::optional<std::string> DecompressExrChunk(std::string_view chunk, size_t raw_size);

}  // namespace tessera::image
