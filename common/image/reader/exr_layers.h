// Selects the channels of an EXR that contain its color. docs/image-output.md states the rules.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace tessera::image {

struct ExrChannelSelection {
  enum class Model : uint8_t { kRgb, kLuminanceChroma, kGray };

  int part_index = 0;
  Model model = Model::kRgb;
  // The full names of R, G and B; of Y, RY and BY; or of the gray channel. A channel that the file
  // lacks has an empty name, and reads as 0.
  std::array<std::string, 3> channel_names;
  // The full name of the alpha channel of the same layer. Empty if there is none.
  std::string alpha_name;
};

// `channels_by_part` has the full channel names of each part of the file.
absl::StatusOr<ExrChannelSelection> SelectExrChannels(
    const std::vector<std::vector<std::string>>& channels_by_part);

}  // namespace tessera::image
