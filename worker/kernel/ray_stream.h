// The input of an intersection query: packets of rays, each with its range.
#pragma once

#include "worker/kernel/ray.h"
#include "worker/kernel/ray_queue.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct RayStream {
  SIMD_INLINE void AddPacket(const RayPacket& ray, VMask lanes, VFloat packet_t_max,
                             VInt skipped_primitive) {
    packets[packet_count] = ray;
    t_max[packet_count] = Select(lanes, packet_t_max, kInactiveRay);
    skipped_primitives[packet_count++] = skipped_primitive;
  }

  // Packet i holds the rays from index i · kSimdWidth.
  SIMD_INLINE void LoadQueue(const RayQueue& rays) {
    packet_count = 0;
    for (int index = 0; index < rays.count; index += kSimdWidth) {
      AddPacket(RayPacket::Create(rays.origins.Load(index), rays.directions.Load(index)),
                rays.GetValidLanes(index), kMaxRayDistance, rays.origin_primitives.Load(index));
    }
  }

  PerPacket<RayPacket> packets;
  PerPacket<VFloat> t_max;             // A query shortens these as it finds hits.
  PerPacket<VInt> skipped_primitives;  // a leaf that each ray is known to miss
  // Seeds each ray's decisions at blended triangles. Read only if KernelScene::is_path_traced;
  // otherwise the seed is a hash of the ray.
  PerPacket<VInt> alpha_seeds;
  int packet_count;
  bool is_incoherent = false;  // The lanes of a packet are unrelated rays.
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
