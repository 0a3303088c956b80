// Turns the hits of an intersection query into normals, coordinates and shader invocations.
#pragma once

#include "worker/kernel/cpu/hit.h"
#include "worker/kernel/hit_queue.h"
#include "worker/kernel/ray_stream.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Fills the surface interaction fields of `hits`, whose rays are in `stream`, and binds their
// shaders.
void ComputeSurfaceInteractions(const KernelScene& scene, const RayStream& stream,
                                const InstanceHitStack& instance_hits, HitQueue& hits);

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
