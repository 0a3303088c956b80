// Selects among the instruction sets that the CPU tile renderer is compiled for.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace tessera::device {

class TileRenderer;

struct SimdIsa {
  std::string_view name;
  std::unique_ptr<TileRenderer> (*make_tile_renderer)();
};

// Returns the instruction sets that this processor supports, fastest first.
std::vector<SimdIsa> ListSupportedIsas();

// Returns the instruction set called `name`, or for "auto" the fastest. Fails if it is not
// supported.
absl::StatusOr<SimdIsa> SelectIsa(std::string_view name);

}  // namespace tessera::device
