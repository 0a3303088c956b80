// Writes 8-bit RGB PNG files.
#pragma once

#include "common/image/image_writer.h"

namespace tessera::image {

std::unique_ptr<ImageWriter> MakePngWriter(const ImageHeader& header, ByteSink sink);

}  // namespace tessera::image
