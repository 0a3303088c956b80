#include "common/image/format.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

namespace tessera::image {

std::string GetFileExtension(proto::ImageFormat format) {
  // ImageFormat_Name would build the protobuf descriptors, which slows every start-up.
  if (format == proto::PNG) return ".png";
  return format == proto::EXR ? ".exr" : ".ppm";
}

std::optional<proto::ImageFormat> DetectFormatFromName(std::string_view file_name) {
  for (const proto::ImageFormat format : {proto::PPM, proto::PNG, proto::EXR}) {
    if (absl::EndsWithIgnoreCase(std::string(file_name), GetFileExtension(format))) return format;
  }
  return std::nullopt;
}

std::optional<proto::ImageFormat> DetectFormatFromSignature(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG\r\n\x1A\n")) return proto::PNG;
  if (bytes.starts_with("\x76\x2F\x31\x01")) return proto::EXR;
  const bool is_netpbm = bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' &&
                         bytes[1] <= '6' && (absl::ascii_isspace(bytes[2]) || bytes[2] == '#');
  return is_netpbm ? std::optional(proto::PPM) : std::nullopt;
}

}  // namespace tessera::image
