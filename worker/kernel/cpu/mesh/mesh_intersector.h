// Closest-hit and occlusion queries on a scene's triangles.
#pragma once

#include <cstdint>

#include "worker/kernel/hit_queue.h"

#include "worker/kernel/cpu/mesh/mesh_traverser.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Holds one thread's working memory. Each query sees only the triangles of `surface_kinds`.
class MeshIntersector {
 public:
  // Fills the intersection fields of `hits` where a triangle within the stream's t_max is closer
  // than the solid that `hits` has already.
  void IntersectClosest(const KernelScene& scene, const RayStream& stream, uint8_t surface_kinds,
                        HitQueue& hits);

  // Sets the t_max of each ray that hits a triangle to kInactiveRay.
  void IntersectAny(const KernelScene& scene, RayStream& stream, uint8_t surface_kinds);

 private:
  // `query.hits.distances` must have each ray's t_max.
  void Traverse(const MeshQuery& query);

  // Adds to `hits` the boundaries of volumes that coincide with the triangles in `mesh_hits_`.
  void FindTouchingVolumes(const KernelScene& scene, const RayStream& stream, HitQueue& hits);

  MeshHits mesh_hits_;
  MeshHits touching_hits_;
  MeshTraverser traverser_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
