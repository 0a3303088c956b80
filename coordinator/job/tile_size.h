// The side of a tile, in pixels.
#pragma once

#include <algorithm>
#include <cstdint>

#include "proto/job.pb.h"

namespace tessera::job {

inline constexpr int kDefaultTileSize = 32;
inline constexpr int kMaxTileSize = 1024;

inline int GetTileSize(const proto::JobOptions& options) {
  if (options.tile_size() == 0) return kDefaultTileSize;
  return static_cast<int>(std::min<uint32_t>(options.tile_size(), kMaxTileSize));
}

}  // namespace tessera::job
