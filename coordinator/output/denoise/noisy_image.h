// Reads the EXR that a job with --denoise renders.
#pragma once

#include <filesystem>
#include <string>

#include "common/image/image_writer.h"

namespace tessera::output {

struct NoisyImage {
  image::ImageHeader header;  // without the digest
  std::string pixels;         // of the data window, in the order of `header.layout`
};

// Returns kDataLoss unless `path` is such a file, with a data window of `width` by `height`.
absl::StatusOr<NoisyImage> ReadNoisyImage(const std::filesystem::path& path, int width, int height);

}  // namespace tessera::output
