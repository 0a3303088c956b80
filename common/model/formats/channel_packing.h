// Combines single-channel maps into the packed textures that glTF's material reads.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "common/base/status.h"

namespace tessera::model {

// Returns a PNG file with 8-bit samples whose channel i comes from the image file `files[i]`, or is
// 1 if that is empty. A color channel is the same channel of its file. Alpha is the alpha of its
// file or, if that is opaque, its green. The images are scaled to the size of the largest, and each
// may take `max_bytes` when decoded.
absl::StatusOr<std::string> PackChannels(const std::array<std::string_view, 4>& files,
                                         size_t max_bytes);

}  // namespace tessera::model
