#include "worker/kernel/cpu/mesh/mesh_intersector.h"

#include "worker/kernel/geometry/medium.h"
#include "worker/kernel/geometry/triangle_interaction.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

// Returns the `lanes` whose instance is a dielectric.
SIMD_INLINE VMask FindDielectricLanes(const KernelScene& scene, const VInt& instances,
                                      VMask lanes) {
  VMask is_dielectric = VMask::None();
  for (UniqueValueIterator instance(instances, lanes); instance.Next();) {
    if (scene.triangles.instances[instance.value].surface_kinds & kDielectricSurface)
      is_dielectric |= instance.lanes;
  }
  return is_dielectric;
}

SIMD_INLINE VInt GetTransmittedMedium(const KernelScene& scene, const VInt& instances, VMask lanes,
                                      VMask is_back_face) {
  VInt volumes = kInvalidIndex;
  for (UniqueValueIterator instance(instances, lanes); instance.Next();) {
    volumes = Select(instance.lanes,
                     VInt(scene.triangles.instances[instance.value].dielectric_volume), volumes);
  }
  return Select(volumes == kInvalidIndex, volumes, MakeMedium(volumes, ~is_back_face));
}

SIMD_INLINE TriangleGeometry ComputeHitGeometry(const KernelScene& scene, const RayPacket& ray,
                                                const MeshHits& mesh_hits, int index, VMask lanes) {
  const VInt placements = mesh_hits.placements.Load(index);
  TriangleNormal normal = TriangleNormal::FromObjectSpace(mesh_hits.normals.Load(index));
  for (UniqueValueIterator placement(placements, lanes); placement.Next();)
    normal.TransformLanes(scene.triangles.placements[placement.value], placement.lanes);
  return ComputeTriangleGeometry(ray, mesh_hits.distances.Load(index), normal);
}

// Returns the volume that each of `instances` encloses, or kVacuum for kNoInstance.
SIMD_INLINE VInt GetVolumes(const KernelScene& scene, const VInt& instances) {
  if (!scene.has_mesh_volumes()) return kVacuum;
  const VMask lanes = instances != kNoInstance;
  return SelectOrZero(
      lanes, Gather(scene.triangles.instance_volumes.data(), SelectOrZero(lanes, instances)));
}

// Records that the `lanes` at `index` cross a boundary of `volumes`.
SIMD_INLINE void AddMeshCrossings(int index, VMask lanes, VInt volumes, VMask is_exit,
                                  HitQueue& hits) {
  hits.exited_volumes.MaskedStore(index, lanes & is_exit, volumes);
  hits.entered_volumes.MaskedStore(index, lanes & ~is_exit, volumes);
}

// Records the crossings of the `lanes` at `index`, which hit dielectric solids, and none for the
// others.
SIMD_INLINE void StoreSolidCrossings(const KernelScene& scene, int index, VMask lanes,
                                     const VInt& media, HitQueue& hits) {
  VFloat inside_ior = 0;
  for (UniqueValueIterator medium(media, lanes); medium.Next();)
    inside_ior =
        Select(medium.lanes, VFloat(scene.GetDielectricVolume(medium.value / 2).ior), inside_ior);
  VFloat outside_ior = hits.GetOutsideIor(scene, index);
  outside_ior = SelectOrZero(lanes & (outside_ior != 1), outside_ior);
  const VMask is_exit = IsOutsideVolume(media);
  hits.incident_solid_iors.Store(index, Select(is_exit, inside_ior, outside_ior));
  hits.transmitted_solid_iors.Store(index, Select(is_exit, outside_ior, inside_ior));
}

// Copies the `lanes` of the packet at `index` from `mesh_hits` to `hits`, with their geometry.
SIMD_INLINE void StoreTriangleHits(const KernelScene& scene, const RayPacket& ray,
                                   const MeshHits& mesh_hits, int index, VMask lanes,
                                   HitQueue& hits) {
  const VFloat distance = mesh_hits.distances.Load(index);
  const VInt instances = mesh_hits.instances.Load(index);
  TriangleGeometry geometry = ComputeHitGeometry(scene, ray, mesh_hits, index, lanes);

  hits.distances.MaskedStore(index, lanes, distance);
  hits.primitives.MaskedStore(index, lanes, kInvalidIndex);
  hits.mesh_instances.MaskedStore(index, lanes, instances);
  hits.triangles.Store(index, mesh_hits.triangles.Load(index));
  hits.barycentrics[0].Store(index, mesh_hits.barycentrics[0].Load(index));
  hits.barycentrics[1].Store(index, mesh_hits.barycentrics[1].Load(index));
  hits.positions.Store(index, geometry.position);
  hits.geometric_normals.Store(index, geometry.normal);
  hits.spawn_offsets.Store(index, geometry.spawn_offset);
  hits.is_back_face.Store(index, SelectOrZero(geometry.is_back_face, VInt(1)));
  if (scene.has_mesh_volumes())
    AddMeshCrossings(index, lanes, GetVolumes(scene, instances), geometry.is_back_face, hits);
  if (scene.has_dielectrics()) {
    hits.media.MaskedStore(index, lanes,
                           GetTransmittedMedium(scene, instances, lanes, geometry.is_back_face));
  }
}

}  // namespace

void MeshIntersector::Traverse(const MeshQuery& query) {
  const RayStream& stream = query.stream;
  for (int packet = 0; packet < stream.packet_count; ++packet)
    query.hits.instances.Store(packet * kSimdWidth, kNoInstance);
  if ((query.scene.triangles.surface_kinds & query.surface_kinds) != 0) traverser_.Traverse(query);
}

void MeshIntersector::IntersectClosest(const KernelScene& scene, const RayStream& stream,
                                       uint8_t surface_kinds, HitQueue& hits) {
  // Where a triangle and a solid coincide, an opaque triangle wins: a ray that left the solid could
  // start behind it. A dielectric one loses, or the transmitted ray would start inside the solid.
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    const int index = packet * kSimdWidth;
    mesh_hits_.distances.Store(
        index,
        Min(stream.packets[packet].AddEpsilon(hits.distances.Load(index)), stream.t_max[packet]));
  }
  Traverse({scene, stream, surface_kinds, false, mesh_hits_});
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    const int index = packet * kSimdWidth;
    const RayPacket& ray = stream.packets[packet];
    const VInt instances = mesh_hits_.instances.Load(index);
    VMask lanes = instances != kNoInstance;
    const VMask is_tied =
        lanes & (ray.AddEpsilon(mesh_hits_.distances.Load(index)) >= hits.distances.Load(index));
    lanes &= ~FindDielectricLanes(scene, instances, is_tied);
    hits.mesh_instances.Store(index, kInvalidIndex);
    if (!scene.has_mesh_volumes()) {
      if (lanes.Any()) StoreTriangleHits(scene, ray, mesh_hits_, index, lanes, hits);
      continue;
    }
    hits.exited_volumes.Store(index, kVacuum);
    hits.entered_volumes.Store(index, kVacuum);
    // Where a mesh's volume touches a dielectric solid, a ray crosses both at the triangle.
    const VInt solid_media = scene.has_dielectrics() ? hits.media.Load(index) : kInvalidIndex;
    const VMask hits_solid = hits.GetHitMask(index) & (solid_media != kInvalidIndex);
    const VMask crosses_both = is_tied & hits_solid & (GetVolumes(scene, instances) != kVacuum);
    StoreSolidCrossings(scene, index, (hits_solid & ~lanes) | crosses_both, solid_media, hits);
    StoreTriangleHits(scene, ray, mesh_hits_, index, lanes | crosses_both, hits);
    hits.media.MaskedStore(index, crosses_both, solid_media);
  }
  if (scene.has_mesh_volumes()) FindTouchingVolumes(scene, stream, hits);
}

void MeshIntersector::FindTouchingVolumes(const KernelScene& scene, const RayStream& stream,
                                          HitQueue& hits) {
  const auto get_cosines = [&](int packet) SIMD_LAMBDA {
    return Abs(
        Dot(hits.geometric_normals.Load(packet * kSimdWidth), stream.packets[packet].direction));
  };
  VMask any_lanes = VMask::None();
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    const int index = packet * kSimdWidth;
    const VMask lanes =
        (hits.exited_volumes.Load(index) | hits.entered_volumes.Load(index)) != kVacuum;
    // This includes every surface that the transmitted ray would start beyond.
    const VFloat t_max = stream.packets[packet].AddEpsilon(hits.distances.Load(index)) +
                         hits.spawn_offsets.Load(index) * 2 / Max(get_cosines(packet), 1e-4F);
    touching_hits_.distances.Store(index, Select(lanes, t_max, kInactiveRay));
    any_lanes |= lanes;
  }
  if (!any_lanes.Any()) return;
  Traverse({scene, stream, kDielectricSurface, false, touching_hits_, &mesh_hits_});
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    const int index = packet * kSimdWidth;
    const VInt volumes = GetVolumes(scene, touching_hits_.instances.Load(index));
    VMask lanes = volumes != kVacuum;
    if (!lanes.Any()) continue;
    const TriangleGeometry geometry =
        ComputeHitGeometry(scene, stream.packets[packet], touching_hits_, index, lanes);
    // A triangle that faces the same way is a neighbor across an edge.
    lanes &= geometry.is_back_face ^ (hits.is_back_face.Load(index) != 0);
    AddMeshCrossings(index, lanes, volumes, geometry.is_back_face, hits);
    const VFloat gap =
        (touching_hits_.distances.Load(index) - hits.distances.Load(index)) * get_cosines(packet);
    hits.spawn_offsets.MaskedStore(index, lanes,
                                   hits.spawn_offsets.Load(index) + gap + geometry.spawn_offset);
  }
}

void MeshIntersector::IntersectAny(const KernelScene& scene, RayStream& stream,
                                   uint8_t surface_kinds) {
  for (int packet = 0; packet < stream.packet_count; ++packet)
    mesh_hits_.distances.Store(packet * kSimdWidth, Min(stream.t_max[packet], kMaxRayDistance));
  Traverse({scene, stream, surface_kinds, true, mesh_hits_});
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    stream.t_max[packet] = Select(mesh_hits_.instances.Load(packet * kSimdWidth) == kNoInstance,
                                  stream.t_max[packet], kInactiveRay);
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
