// Selects the closest of a ray's hits, with a result that does not depend on their order.
#pragma once

#include "worker/kernel/cpu/hit.h"
#include "worker/kernel/geometry/medium.h"
#include "worker/kernel/kernel_solids.h"
#include "worker/kernel/ray.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

struct ClosestHit {
  static SIMD_INLINE ClosestHit MakeMiss() {
    return {kInfinity, {kInvalidIndex, kInvalidIndex}, kInvalidIndex, kInfinity};
  }

  SIMD_INLINE VMask IsValid() const { return distance < kInfinity; }

  // Keeps the closer of this and `hit`, and shortens `t_max` to the end of its ambiguity radius. A
  // runner-up that is within the final `t_max` is a tie.
  SIMD_INLINE void Update(const Hit& hit, VInt hit_rank, const RayPacket& ray, VFloat& t_max) {
    // `t_max` may have shrunk since the hit was found.
    const VFloat t = Select(hit.is_valid & (hit.distance <= t_max), hit.distance, kInfinity);
    const VMask is_closer = t < distance;
    id = Select(is_closer, hit.id, id);
    rank = Select(is_closer, hit_rank, rank);
    runner_up_distance = Min(runner_up_distance, Max(t, distance));
    distance = Min(t, distance);
    t_max = Min(t + ray.ComputeAmbiguityRadius(t), t_max);
  }

  VFloat distance;
  HitId id;
  VInt rank;  // Among surfaces that coincide even in double, the lowest wins.
  VFloat runner_up_distance;
};

// A dielectric hit's rank is its volume's index, plus this if it is an entry. So where two volumes
// touch, a ray leaves one before it enters the other.
inline constexpr int32_t kEntryRank = 1 << 29;

SIMD_INLINE VInt GetTransmittedMedium(const ClosestHit& hit) {
  return Select(hit.IsValid(), MakeMedium(hit.rank & (kEntryRank - 1), hit.rank > kEntryRank - 1),
                kInvalidIndex);
}

// Returns the distance in double to the surface of `id` that float found at `distance`.
WideDouble RefineDistance(const KernelSolids& solids, const InstanceHitStack& instance_hits,
                          const HitId& id, const DoubleRayPacket& ray, WideDouble distance,
                          VMask lanes);

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
