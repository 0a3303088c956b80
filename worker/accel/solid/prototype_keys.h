// Identifies instanced CSG nodes by everything that their prototypes depend on.
#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "worker/accel/compiled_scene.h"
#include "worker/accel/solid/csg_source.h"

namespace tessera::accel {

struct PrototypeKey {
  std::string digest;
  size_t primitive_count = 0;  // in which an instance counts as one
};

// Returns the key of each of `instanced_nodes`, which must be all of them, in ascending order.
// After a stop request, the result is incomplete.
std::vector<PrototypeKey> ComputePrototypeKeys(const CompiledScene& compiled,
                                               const CsgSource& source,
                                               std::span<const uint32_t> instanced_nodes,
                                               bool always_needs_uv, const std::stop_token& stop);

}  // namespace tessera::accel
