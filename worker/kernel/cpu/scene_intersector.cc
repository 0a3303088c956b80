#include "worker/kernel/cpu/scene_intersector.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

SIMD_INLINE void StoreHit(int packet, VFloat distance, const HitId& id, HitQueue& hits) {
  hits.distances.Store(packet * kSimdWidth, distance);
  hits.primitives.Store(packet * kSimdWidth, id.primitive);
  hits.instance_hit_indices.Store(packet * kSimdWidth, id.instance_hit_index);
}

}  // namespace

SIMD_INLINE void SceneIntersector::StoreMedia(const KernelScene& scene, int packet,
                                              HitQueue& hits) {
  hits.media.Store(packet * kSimdWidth, GetTransmittedMedium(dielectric_hits_[packet]));
  if (scene.traits.has_adjacent_dielectrics)
    hits.outside_iors.Store(packet * kSimdWidth, adjacency_[0].outside_iors[packet]);
}

void SceneIntersector::IntersectSolids(const KernelScene& scene, RayStream& stream,
                                       const SoaArray<int32_t>& media, HitQueue& hits) {
  instance_hits_.clear();
  budget_.BeginQuery();
  hits.packet_count = stream.packet_count;
  if (!scene.has_dielectrics()) {
    FindClosestOpaque(scene, 0, stream, opaque_hits_);
    for (int packet = 0; packet < stream.packet_count; ++packet)
      StoreHit(packet, opaque_hits_[packet].distance, opaque_hits_[packet].id, hits);
    return;
  }

  const PerPacket<VFloat> initial_t_max = stream.t_max;
  FindClosestOpaque(scene, 0, stream, opaque_hits_);
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    // An opaque surface wins a tie, or the transmitted ray would start on it and pass through.
    const VFloat t_max = Min(opaque_hits_[packet].distance, initial_t_max[packet]);
    stream.t_max[packet] = stream.packets[packet].SubtractEpsilon(t_max);
  }
  FindVisibleDielectric(scene, stream, media);
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    const ClosestHit& opaque = opaque_hits_[packet];
    const ClosestHit& dielectric = dielectric_hits_[packet];
    StoreHit(packet, Select(dielectric.IsValid(), dielectric.distance, opaque.distance),
             Select(dielectric.IsValid(), dielectric.id, opaque.id), hits);
    StoreMedia(scene, packet, hits);
  }
}

void SceneIntersector::IntersectDielectricSolids(const KernelScene& scene, RayStream& stream,
                                                 const SoaArray<int32_t>& media, HitQueue& hits) {
  instance_hits_.clear();
  FindVisibleDielectric(scene, stream, media);
  hits.packet_count = stream.packet_count;
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    StoreHit(packet, dielectric_hits_[packet].distance, dielectric_hits_[packet].id, hits);
    StoreMedia(scene, packet, hits);
  }
}

void SceneIntersector::IntersectClosest(const KernelScene& scene, RayStream& stream,
                                        const SoaArray<int32_t>& media, HitQueue& hits) {
  if (!scene.has_meshes()) return IntersectSolids(scene, stream, media, hits);
  if (scene.primitives.empty()) {
    hits.packet_count = stream.packet_count;
    for (int packet = 0; packet < stream.packet_count; ++packet) {
      StoreHit(packet, kInfinity, {kInvalidIndex, kInvalidIndex}, hits);
      hits.media.Store(packet * kSimdWidth, kInvalidIndex);
    }
  } else {
    const PerPacket<VFloat> initial_t_max = stream.t_max;
    IntersectSolids(scene, stream, media, hits);
    stream.t_max = initial_t_max;
  }
  mesh_intersector_.IntersectClosest(scene, stream, kOpaqueSurface | kDielectricSurface, hits);
}

void SceneIntersector::IntersectDielectrics(const KernelScene& scene, RayStream& stream,
                                            const SoaArray<int32_t>& media, HitQueue& hits) {
  if (!scene.has_meshes()) return IntersectDielectricSolids(scene, stream, media, hits);
  const PerPacket<VFloat> initial_t_max = stream.t_max;
  IntersectDielectricSolids(scene, stream, media, hits);
  stream.t_max = initial_t_max;
  mesh_intersector_.IntersectClosest(scene, stream, kDielectricSurface, hits);
}

void SceneIntersector::IntersectShadow(const KernelScene& scene, RayStream& stream) {
  budget_.BeginQuery();
  FindAnyOpaque(scene, 0, stream);
  if (scene.has_meshes()) mesh_intersector_.IntersectAny(scene, stream, kOpaqueSurface);
}

void SceneIntersector::IntersectOcclusion(const KernelScene& scene, RayStream& stream,
                                          const SoaArray<int32_t>& media) {
  budget_.BeginQuery();
  FindAnyOpaque(scene, 0, stream);
  if (scene.has_meshes())
    mesh_intersector_.IntersectAny(scene, stream, kOpaqueSurface | kDielectricSurface);
  if (!scene.has_dielectrics()) return;
  const PerPacket<VFloat> unoccluded_t_max = stream.t_max;
  FindVisibleDielectric(scene, stream, media);
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    stream.t_max[packet] =
        Select(dielectric_hits_[packet].IsValid(), VFloat(kInactiveRay), unoccluded_t_max[packet]);
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
