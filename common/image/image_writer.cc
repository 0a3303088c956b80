#include "common/image/image_writer.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "common/image/codec/exr_writer.h"
#include "common/image/codec/png_writer.h"
#include "common/image/codec/ppm_writer.h"
#include "common/image/render_settings.h"

namespace tessera::image {

std::string SerializeImageHeader(const ImageHeader& header) {
  proto::ImageHeader message;
  *message.mutable_settings() = header.layout.settings();
  message.set_width(header.layout.display_window().width);
  message.set_height(header.layout.display_window().height);
  for (const double element : header.camera_from_world.ToElements())
    message.add_camera_from_world(element);
  message.set_fov_degrees(header.fov_degrees);
  message.set_orthographic_height(header.orthographic_height);
  message.set_max_depth(header.max_depth);
  if (header.frames_per_second) message.set_frames_per_second(*header.frames_per_second);
  for (const auto& names : header.cryptomatte_names)
    message.add_cryptomatte_names()->mutable_names()->Assign(names.begin(), names.end());
  return message.SerializeAsString();
}

absl::StatusOr<ImageHeader> ParseImageHeader(const std::string& bytes) {
  proto::ImageHeader message;
  if (!message.ParseFromString(bytes) || std::min(message.width(), message.height()) == 0 ||
      std::max(message.width(), message.height()) > std::numeric_limits<int>::max() / 2 ||
      message.camera_from_world_size() != math::Affine::kElementCount ||
      message.cryptomatte_names_size() != kCryptomatteLayerCount ||
      !ValidateSettings(message.settings(), message.width(), message.height()).ok()) {
    return DataLossError("the image header is malformed");
  }
  ImageHeader header = {
      .layout = PixelLayout(static_cast<int>(message.width()), static_cast<int>(message.height()),
                            message.settings()),
      .camera_from_world = math::Affine::FromElements(
          {message.camera_from_world().data(), math::Affine::kElementCount}),
      .fov_degrees = message.fov_degrees(),
      .max_depth = static_cast<int>(message.max_depth()),
      .orthographic_height = message.orthographic_height()};
  if (message.has_frames_per_second()) header.frames_per_second = message.frames_per_second();
  for (int layer = 0; layer < kCryptomatteLayerCount; ++layer) {
    const auto& names = message.cryptomatte_names(layer).names();
    header.cryptomatte_names[layer].insert(names.begin(), names.end());
  }
  return header;
}

std::unique_ptr<ImageWriter> ImageWriter::Create(const ImageHeader& header, ByteSink sink) {
  switch (header.layout.format()) {
    case proto::EXR:
      return MakeExrWriter(header, std::move(sink));
    case proto::PNG:
      return MakePngWriter(header, std::move(sink));
    default:
      return MakePpmWriter(header, std::move(sink));
  }
}

}  // namespace tessera::image
