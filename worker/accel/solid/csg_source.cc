#include "worker/accel/solid/csg_source.h"

namespace tessera::accel {

using scene::CsgNodeType;

std::vector<NodeTraits> ComputeNodeTraits(const std::vector<scene::CsgNode>& nodes,
                                          const std::vector<bool>& is_instanced) {
  std::vector<NodeTraits> all_traits;
  all_traits.reserve(nodes.size());
  for (const scene::CsgNode& node : nodes) {
    const scene::CsgChildren children = GetChildren(node);
    NodeTraits traits = children.empty() ? NodeTraits() : all_traits[children[0]];
    if (node.type == CsgNodeType::kPlane) traits.convexity = Convexity::kHalfSpace;
    if (node.type == CsgNodeType::kGlass) traits.has_dielectric = true;
    if (IsTriangleGeometry(node.type)) traits.is_all_triangles = true;
    if (node.type == CsgNodeType::kUnion) {
      const NodeTraits& right = all_traits[children[1]];
      traits = {Convexity::kGeneral, traits.has_dielectric || right.has_dielectric,
                traits.is_all_triangles && right.is_all_triangles};
    } else if (IsBooleanOperation(node.type)) {
      const bool is_convex =
          traits.convexity <= Convexity::kConvex && CanClip(node, all_traits[children[1]]);
      traits.convexity = is_convex ? Convexity::kConvex : Convexity::kGeneral;
    }
    if (is_instanced[all_traits.size()]) traits.convexity = Convexity::kGeneral;
    all_traits.push_back(traits);
  }
  return all_traits;
}

}  // namespace tessera::accel
