// Encodes an image's bands as a file. The output is a deterministic function of the input.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/base/status.h"
#include "common/image/cryptomatte.h"
#include "common/image/pixel_layout.h"
#include "common/math/affine.h"

namespace tessera::image {

// Writes `bytes` at `offset` in the file. A write may overwrite an earlier one.
using ByteSink = std::function<void(uint64_t offset, std::string bytes)>;

struct ImageHeader {
  PixelLayout layout;
  // The digest of the scene and the render settings. Every format stores it.
  std::string digest;
  // Only an EXR stores the remaining fields.
  math::Affine camera_from_world;
  double fov_degrees = 90;
  int max_depth = 0;
  // Set only for a frame of a sequence. `digest` must cover it, since it changes the file.
  std::optional<double> frames_per_second;
  double orthographic_height = 0;  // If positive, it replaces the field of view.
  CryptomatteNames cryptomatte_names;
};

// These convert every field but the digest. ParseImageHeader returns kDataLoss if `bytes` are
// malformed.
std::string SerializeImageHeader(const ImageHeader& header);
absl::StatusOr<ImageHeader> ParseImageHeader(const std::string& bytes);

class ImageWriter {
 public:
  static std::unique_ptr<ImageWriter> Create(const ImageHeader& header, ByteSink sink);

  virtual ~ImageWriter() = default;

  // `band` is a result of PixelLayout::EncodeBand. Bands must be written in order, and the file is
  // complete after the last one.
  virtual void WriteBand(int band_index, std::string band) = 0;
};

}  // namespace tessera::image
