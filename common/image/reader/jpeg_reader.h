// Reads baseline and progressive JPEG files, in gray or color.
#pragma once

#include <istream>
#include <memory>

#include "common/image/image_reader.h"

namespace tessera::image {

// For ImageReader::Open, which then reads the header.
std::unique_ptr<ImageReader> MakeJpegReader(std::istream& file);

}  // namespace tessera::image
