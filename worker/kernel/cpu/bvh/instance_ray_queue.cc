#include "worker/kernel/cpu/bvh/instance_ray_queue.h"

#include "worker/kernel/geometry/instance.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

int32_t InstanceRayQueue::Dequeue(const KernelSolids& solids, const RayStream& stream,
                                  bool may_defer) {
  // A deferred ray's t_max does not shrink, so it visits more boxes than it needs to.
  constexpr size_t kMaxDeferredCandidates = 128;
  object_rays.is_incoherent = false;
  if (const int32_t prototype = DequeueFrom(coherent_queue_, solids, stream);
      prototype != kInvalidIndex)
    return prototype;
  if (may_defer && incoherent_queue_.prototypes.size() < kMaxDeferredCandidates)
    return kInvalidIndex;
  object_rays.is_incoherent = true;
  return DequeueFrom(incoherent_queue_, solids, stream);
}

SIMD_INLINE int32_t InstanceRayQueue::DequeueFrom(CandidateQueue& queue, const KernelSolids& solids,
                                                  const RayStream& stream) {
  while (queue.first_pending < queue.prototypes.size() &&
         queue.prototypes[queue.first_pending] == kInvalidIndex)
    ++queue.first_pending;
  if (queue.first_pending == queue.prototypes.size()) {
    queue.candidates.clear();
    queue.prototypes.clear();
    queue.first_pending = 0;
    return kInvalidIndex;
  }

  const int32_t prototype = queue.prototypes[queue.first_pending];
  object_rays.packet_count = 0;
  packet_mappings.clear();
  VFloat first_free_packet = 0;  // for each lane
  for (size_t i = queue.first_pending; i < queue.prototypes.size(); ++i) {
    if (queue.prototypes[i] != prototype) continue;
    const LeafCandidate& candidate = queue.candidates[i];
    const VMask lanes = candidate.lanes;
    const VFloat t_max = stream.t_max[candidate.packet_index];
    const int packet = object_rays.is_incoherent
                           ? static_cast<int>(ReduceMax(lanes, first_free_packet))
                           : object_rays.packet_count;
    if (packet == kMaxPackets) break;
    queue.prototypes[i] = kInvalidIndex;
    const VMask in_range = lanes & (candidate.t_near <= t_max);
    if (!in_range.Any()) continue;
    first_free_packet = Select(lanes, VFloat(static_cast<float>(packet + 1)), first_free_packet);
    packet_mappings.push_back({&candidate, packet});

    RayPacket ray = TransformRay(solids.primitives[candidate.leaf_index].shape,
                                 stream.packets[candidate.packet_index]);
    if (packet == object_rays.packet_count) {
      object_rays.AddPacket(ray, in_range, t_max, kInvalidIndex);
      continue;
    }
    RayPacket& merged = object_rays.packets[packet];
    merged.origin = Select(lanes, ray.origin, merged.origin);
    merged.direction = Select(lanes, ray.direction, merged.direction);
    merged.origin_magnitude = Select(lanes, ray.origin_magnitude, merged.origin_magnitude);
    object_rays.t_max[packet] = Select(in_range, t_max, object_rays.t_max[packet]);
  }

  for (int packet = 0; packet < object_rays.packet_count; ++packet) {
    VMask lanes = object_rays.t_max[packet] >= 0;
    auto [ray, t_scale] = NormalizeObjectSpaceRay(object_rays.packets[packet], lanes);
    object_rays.packets[packet] = ray;
    object_rays.t_max[packet] =
        Select(lanes, Min(object_rays.t_max[packet] * t_scale, kMaxRayDistance), kInactiveRay);
    t_scales[packet] = t_scale;
  }
  return prototype;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
