// Ids that identify a solid throughout a shot, while other solids appear and disappear.
//
// A leaf of the CSG graph is one solid for each path from the root to it. The id of that solid is
// the wrapping sum of id_offsets[node][index of the child taken] along the path, plus
// id_offsets[leaf][0]. Since it is a sum, an instance can add its own part to those of its
// contents.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/scene/scene.h"

namespace tessera::scene {

// Returns Scene::id_offsets. An id depends on the source position that created the solid, on how
// many earlier solids come from that position, and on how many earlier uses the solid has. So
// `scene` must not be a deserialized one.
std::vector<std::array<uint32_t, 2>> ComputeIdOffsets(const Scene& scene);

}  // namespace tessera::scene
