// The part of SceneIntersector for dielectric solids that touch or overlap.
//
// Where volumes overlap, the one with the lowest index fills the space, and the surfaces of the
// others do not exist. Where two touch, a ray leaves one and then enters the other: the exit
// refracts by the ratio of their indices, and the entry does not refract.

#include "worker/kernel/cpu/bvh/traversal_packet.h"
#include "worker/kernel/cpu/scene_intersector.h"
#include "worker/kernel/geometry/instance.h"
#include "worker/kernel/geometry/medium.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

// Greater than the index of every volume.
constexpr int32_t kAir = kNoPrimitive;

SIMD_INLINE VFloat GetIor(const KernelScene& scene, const VInt& volumes, VMask lanes) {
  VFloat ior = 1;
  for (UniqueValueIterator volume(volumes, lanes & (volumes != kAir)); volume.Next();)
    ior = Select(volume.lanes, VFloat(scene.GetDielectricVolume(volume.value).ior), ior);
  return ior;
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): instances nest no deeper than kMaxInstanceNesting.
VInt SceneIntersector::FindContainingVolume(const KernelSolids& solids,
                                            const DielectricVolume& volume, const RayPacket& probe,
                                            VMask lanes, VInt skipped_volumes) {
  if (volume.prototype == kInvalidIndex) {
    lanes &= skipped_volumes != volume.first_index;
    if (!lanes.Any()) return kAir;
    return Select(lanes & csg_intersector_.ContainsOrigin(solids, volume.term, probe, lanes),
                  VInt(volume.first_index), kAir);
  }
  if (budget_.skips_instances()) return kAir;
  const KernelSolids& prototype = solids.prototypes[volume.prototype];
  const RayPacket object_probe =
      TransformRayToObjectSpace(solids.primitives[volume.term].shape, probe, lanes).ray;
  const VFloat t_max = Select(lanes, VFloat(0), kInactiveRay);
  VInt lowest = kAir;
  const auto visit_leaf = [&](int32_t leaf_index, VMask leaf_lanes, VFloat /*t_near*/) SIMD_LAMBDA {
    budget_.CountLeafTests(1);
    lowest = Min(lowest, FindContainingVolume(prototype, prototype.dielectric_volumes[leaf_index],
                                              object_probe, leaf_lanes,
                                              skipped_volumes - volume.first_index));
  };
  PacketTraverser(object_probe, 0, t_max, visit_leaf).Traverse(prototype.dielectric_bvh);
  return lowest + SelectOrZero(lowest != kAir, VInt(volume.first_index));
}
// NOLINTEND(misc-no-recursion)

void SceneIntersector::FindNeighborVolumes(const KernelScene& scene) {
  const RayStream& rays = adjacency_[0].rays;
  RayStream& probes = adjacency_[0].probes;
  PerPacket<NeighborVolumes>& neighbors = adjacency_[0].neighbors;
  probes.packet_count = 0;
  probes.is_incoherent = true;
  for (int packet = 0; packet < rays.packet_count; ++packet) {
    const ClosestHit& hit = dielectric_hits_[packet];
    const VFloat distance = SelectOrZero(hit.IsValid(), hit.distance);
    RayPacket probe = rays.packets[packet];
    // The first term is the distance within which FindClosestDielectric ignores other volumes.
    const VFloat radius = Max(MaxAbsComponent(probe.GetPoint(distance)) * 0x1p-15F,
                              probe.ComputeEpsilon(distance) * 2);
    probe.origin = probe.GetPoint(distance - radius);
    probe.origin_magnitude = MaxAbsComponent(probe.origin);
    probes.AddPacket(probe, hit.IsValid(), radius * 2, kInvalidIndex);
    neighbors[packet] = {kAir, kAir};
  }
  const auto classify_ends = [&](const LeafCandidates& candidates, BitSet32 valid) SIMD_LAMBDA {
    for (const int index : valid) {
      const LeafCandidate& candidate = candidates[index];
      const DielectricVolume& volume = scene.dielectric_volumes[candidate.leaf_index];
      const VInt hit_volumes =
          GetVolumeIndex(GetTransmittedMedium(dielectric_hits_[candidate.packet_index]));
      RayPacket probe = probes.packets[candidate.packet_index];
      const auto update = [&](VInt& lowest) SIMD_LAMBDA {
        lowest =
            Min(lowest, FindContainingVolume(scene, volume, probe, candidate.lanes, hit_volumes));
      };
      update(neighbors[candidate.packet_index].before);
      probe.origin = probe.GetPoint(Max(probes.t_max[candidate.packet_index], 0));
      update(neighbors[candidate.packet_index].after);
    }
  };
  GetLevelState(0).traverser.Traverse(scene.dielectric_bvh, probes, classify_ends);
}

void SceneIntersector::FindVisibleDielectric(const KernelScene& scene, RayStream& stream,
                                             const SoaArray<int32_t>& stream_media) {
  if (!scene.traits.has_adjacent_dielectrics)
    return FindClosestDielectric(scene, 0, stream, stream_media, dielectric_hits_);
  if (adjacency_.empty()) adjacency_.emplace_back();
  auto& [rays, media, probes, neighbors, visible_hits, outside_iors] = adjacency_[0];
  rays = stream;
  media = stream_media;
  PerPacket<VFloat> skipped_distances;
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    skipped_distances[packet] = 0;
    visible_hits[packet] = ClosestHit::MakeMiss();
    outside_iors[packet] = 1;
  }

  for (bool has_hidden_hit = true; has_hidden_hit && !budget_.is_stop_requested();) {
    FindClosestDielectric(scene, 0, rays, media, dielectric_hits_);
    FindNeighborVolumes(scene);
    has_hidden_hit = false;
    for (int packet = 0; packet < stream.packet_count; ++packet) {
      const ClosestHit& hit = dielectric_hits_[packet];
      const auto [before, after] = neighbors[packet];
      const VInt medium = GetTransmittedMedium(hit);
      const VInt volume = GetVolumeIndex(medium);
      const VMask is_hidden = hit.IsValid() & (before < volume) & (after < volume);
      const VMask is_visible = hit.IsValid() & ~is_hidden;

      const VMask follows_exit =
          (before != kAir) & (before != after) & (media.Load(packet * kSimdWidth) == before << 1);
      const VInt outside =
          Select(IsOutsideVolume(medium), after, Select(follows_exit, volume, before));
      outside_iors[packet] =
          Select(is_visible, GetIor(scene, outside, is_visible), outside_iors[packet]);
      VFloat& skipped = skipped_distances[packet];
      ClosestHit& result = visible_hits[packet];
      result.distance = Select(is_visible, skipped + hit.distance, result.distance);
      result.id = Select(is_visible, hit.id, result.id);
      result.rank = Select(is_visible, hit.rank, result.rank);

      // The minimum step keeps a ray from alternating between surfaces that are all at its origin.
      RayPacket& ray = rays.packets[packet];
      const VFloat step = SelectOrZero(is_hidden, Max(hit.distance, ray.ComputeEpsilon(0) * 0.25F));
      ray.origin = ray.GetPoint(step);
      ray.origin_magnitude = MaxAbsComponent(ray.origin);
      skipped = skipped + step;
      rays.t_max[packet] = Select(is_hidden, stream.t_max[packet] - skipped, kInactiveRay);
      media.Store(packet * kSimdWidth, medium);
      has_hidden_hit |= is_hidden.Any();
    }
  }
  for (int packet = 0; packet < stream.packet_count; ++packet)
    dielectric_hits_[packet] = visible_hits[packet];
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
