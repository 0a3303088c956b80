// Writes binary (P6) and ASCII (P3) PPM files.
#pragma once

#include "common/image/image_writer.h"

namespace tessera::image {

std::unique_ptr<ImageWriter> MakePpmWriter(const ImageHeader& header, ByteSink sink);

}  // namespace tessera::image
