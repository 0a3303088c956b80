// Reads Radiance HDR (RGBE) files, flat or run-length encoded.
#pragma once

#include <istream>
#include <memory>

#include "common/image/image_reader.h"

namespace tessera::image {

// For ImageReader::Open, which then reads the header.
std::unique_ptr<ImageReader> MakeHdrReader(std::istream& file);

}  // namespace tessera::image
