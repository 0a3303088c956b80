// What the compilation of solids knows about each node of a scene's CSG graph.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "common/scene/csg_node.h"
#include "worker/accel/solid/solid_storage.h"

namespace tessera::accel {

// Each class is a subset of the next.
enum class Convexity : uint8_t { kHalfSpace, kConvex, kGeneral };

struct NodeTraits {
  Convexity convexity = Convexity::kConvex;
  // Whether any part of the node's volume is a dielectric.
  bool has_dielectric = false;
  // Whether all its leaves are triangles, which mesh/mesh_compiler.h handles.
  bool is_all_triangles = false;
};

// Returns whether the intersection or difference `node` reduces to clipping its left operand by a
// convex solid, given the traits of its right operand.
inline bool CanClip(const scene::CsgNode& node, const NodeTraits& right) {
  return right.convexity <= (node.type == scene::CsgNodeType::kDifference ? Convexity::kHalfSpace
                                                                          : Convexity::kConvex);
}

std::vector<NodeTraits> ComputeNodeTraits(const std::vector<scene::CsgNode>& nodes,
                                          const std::vector<bool>& is_instanced);

// Each member is indexed by node.
struct CsgSource {
  std::vector<bool> is_instanced;
  std::vector<NodeTraits> traits;
  // Those that have been compiled so far.
  absl::flat_hash_map<uint32_t, std::shared_ptr<const Prototype>> prototypes;
};

}  // namespace tessera::accel
