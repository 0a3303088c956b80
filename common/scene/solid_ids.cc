#include "common/scene/solid_ids.h"

#include <absl/container/flat_hash_map.h>

#include <utility>

namespace tessera::scene {
namespace {

// Fibonacci hashing, with a second round so that sums of results do not collide as their keys
// would.
uint32_t HashPair(uint32_t first, uint32_t second) {
  constexpr uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;
  uint64_t bits = ((uint64_t{first} << 32 | second) + 1) * kGoldenRatio;
  bits = (bits ^ bits >> 32) * kGoldenRatio;
  return bits >> 32;
}

}  // namespace

std::vector<std::array<uint32_t, 2>> ComputeIdOffsets(const Scene& scene) {
  std::vector<std::array<uint32_t, 2>> offsets(scene.csg_nodes.size());
  // The key of a node is the offset of its first leaf.
  std::vector<uint32_t> keys(scene.csg_nodes.size());
  absl::flat_hash_map<gml::SourceOffset, uint32_t> leaf_count_by_position;
  for (size_t index = 0; index < scene.csg_nodes.size(); ++index) {
    const CsgNode& node = scene.csg_nodes[index];
    if (const CsgChildren children = GetChildren(node); !children.empty()) {
      keys[index] = keys[children[0]];
      continue;
    }
    const gml::SourceOffset position = GetSourceOffset(scene, node);
    keys[index] = offsets[index][0] = HashPair(position, leaf_count_by_position[position]++);
  }

  // From left to right, each use of a node after its first gets an offset.
  std::vector<bool> is_visited(scene.csg_nodes.size());
  absl::flat_hash_map<uint32_t, uint32_t> reuse_count_by_key;
  // Each edge is a node and the index of one of its children.
  std::vector<std::pair<uint32_t, uint32_t>> pending_edges;
  const auto push_edges = [&](uint32_t parent) {
    for (uint32_t side = GetChildren(scene.csg_nodes[parent]).count; side-- > 0;) {
      pending_edges.emplace_back(parent, side);
    }
  };
  push_edges(scene.csg_nodes.size() - 1);
  while (!pending_edges.empty()) {
    const auto [node_index, child_index] = pending_edges.back();
    pending_edges.pop_back();
    const uint32_t child = GetChildren(scene.csg_nodes[node_index])[child_index];
    if (is_visited[child]) {
      offsets[node_index][child_index] = HashPair(keys[child], ++reuse_count_by_key[keys[child]]);
    } else {
      is_visited[child] = true;
      push_edges(child);
    }
  }
  return offsets;
}

}  // namespace tessera::scene
