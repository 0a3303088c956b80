// Writes scan-line OpenEXR files, from chunks that are already compressed (exr_compression.h).
#pragma once

#include "common/image/image_writer.h"

namespace tessera::image {

// In an image that is to be denoised, this string attribute is SerializeImageHeader in Base64.
inline constexpr const char* kExrImageHeaderAttribute = "tessera/header";

std::unique_ptr<ImageWriter> MakeExrWriter(const ImageHeader& header, ByteSink sink);

}  // namespace tessera::image
