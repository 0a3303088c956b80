// Maps image formats to and from file extensions and signatures.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proto/render_settings.pb.h"

namespace tessera::image {

// Returns the lowercase extension with its dot, such as ".ppm".
std::string GetFileExtension(proto::ImageFormat format);

// Returns the format whose extension `file_name` ends with, ignoring case.
std::optional<proto::ImageFormat> DetectFormatFromName(std::string_view file_name);

// Returns the format of a file that starts with `bytes`, of which eight are enough. PGM and PBM
// count as PPM.
std::optional<proto::ImageFormat> DetectFormatFromSignature(std::string_view bytes);

}  // namespace tessera::image
