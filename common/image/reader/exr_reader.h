// Reads the color layer of a scan-line or tiled OpenEXR file.
#pragma once

#include <istream>
#include <memory>
#include <string_view>

#include "common/image/image_reader.h"

namespace tessera::image {

// For ImageReader::Open, which then reads the header.
std::unique_ptr<ImageReader> MakeExrReader(std::istream& file);

// Returns whether `file` is an EXR with a part that uses DWAA or DWAB compression.
bool IsDwaCompressedExr(std::string_view file);

}  // namespace tessera::image
