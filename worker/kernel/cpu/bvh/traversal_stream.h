// Finds the leaves that the rays of a whole stream intersect.
//
// Traversal falls back from frustum to packet to single ray as coherence drops. If one frustum
// around the stream overlaps few leaves, each packet tests just those. Otherwise each packet
// traverses the tree, and rays that diverge continue alone (traversal_single_ray.h). A ray gets the
// same leaves by every route.
#pragma once

#include "worker/kernel/cpu/bvh/traversal_single_ray.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

class StreamTraverser {
 public:
  void Traverse(const Bvh& bvh, const RayStream& stream, LeafIntersector intersect_leaves);

 private:
  // Returns false, having reported nothing, if the stream's frustum overlaps too much of the tree.
  bool TraverseFrustum(const Bvh& bvh, const RayStream& stream, LeafIntersector intersect_leaves);
  // Passes the rays that diverge to `single_ray_traverser_`.
  void TraversePacket(const Bvh& bvh, const RayStream& stream, int packet,
                      LeafIntersector intersect_leaves);
  void IntersectLeafWithAllPackets(PrimRef leaf, const RayStream& stream,
                                   LeafIntersector intersect_leaves);

  SingleRayTraverser single_ray_traverser_;
  LeafCandidates candidates_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
