// Reads PNG files of any color type and bit depth.
#pragma once

#include <istream>
#include <memory>

#include "common/image/image_reader.h"

namespace tessera::image {

// For ImageReader::Open, which then reads the header.
std::unique_ptr<ImageReader> MakePngReader(std::istream& file);

}  // namespace tessera::image
