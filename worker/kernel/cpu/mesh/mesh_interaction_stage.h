// Turns hits on triangles into shading normals, vertex attributes and shader invocations.
#pragma once

#include "worker/kernel/hit_queue.h"
#include "worker/kernel/ray_stream.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Fills the surface interaction fields of the `hits` that are on triangles, and binds their
// shaders. Those of the hits on solids must be filled already.
void ComputeMeshInteractions(const KernelScene& scene, const RayStream& stream, HitQueue& hits);

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
