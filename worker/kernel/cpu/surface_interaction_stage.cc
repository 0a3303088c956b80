#include "worker/kernel/cpu/surface_interaction_stage.h"

#include "worker/kernel/cpu/mesh/mesh_interaction_stage.h"
#include "worker/kernel/geometry/instance.h"
#include "worker/kernel/geometry/ray_offset.h"
#include "worker/kernel/geometry/surface_interaction.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

// What a primitive inherits from the instances around it. The outermost one wins.
struct InstanceOverrides {
  int32_t paint_shader = kInvalidIndex;
  const VFloat3* paint_position = nullptr;
  SurfaceAttributes attributes;
  uint32_t instance_path_hash = 0;
};

// The fields of one packet's hits that stay in registers until all its lanes are done.
struct SurfaceInteraction {
  VFloat3 normal;
  VFloat min_light_cosine;
};

// The packet of `hits` at `index`.
struct PacketContext {
  const KernelScene& scene;
  const InstanceHitStack& instance_hits;
  HitQueue& hits;
  int index;
};

SIMD_INLINE void ComputePrimitiveInteraction(const PacketContext& context,
                                             const KernelSolids& solids, int32_t primitive_index,
                                             const HitPoint& hit, VMask lanes,
                                             const InstanceOverrides& overrides,
                                             SurfaceInteraction& interaction) {
  const KernelScene& scene = context.scene;
  HitQueue& hits = context.hits;
  const int index = context.index;
  const Primitive& primitive = solids.primitives[primitive_index];
  const PrimitiveShadingData& data = solids.shading_data[primitive_index];

  FaceNormal face = ComputeFaceNormal(primitive.shape, hit);
  interaction.normal = Select(lanes, face.normal, interaction.normal);
  if (scene.traits.has_subtrahends) {
    interaction.min_light_cosine =
        Select(lanes, ComputeMinGrazingSine(primitive.shape.type, face, hit),
               interaction.min_light_cosine);
  }
  SurfaceAttributes attributes = overrides.attributes;
  attributes.FillFrom(data.attributes);
  if (!scene.material_overrides.empty())
    hits.material_overrides.MaskedStore(index, lanes, attributes.material_override);
  const auto compute_uv = [&]() SIMD_LAMBDA {
    return ComputeUv(primitive.shape.type, solids.transforms[data.uv_transform], face.face,
                     hit.position);
  };
  if (scene.needs_uv) {
    VFloat3 uv = compute_uv();
    hits.uv_and_faces.MaskedStore(index, lanes, {uv.x, uv.y, Convert<float>(face.face)});
    hits.solid_indices.MaskedStore(index, lanes, static_cast<int32_t>(data.solid_index));
  }

  const bool is_painted_by_instance = overrides.paint_shader != kInvalidIndex;
  const int32_t shader_index =
      is_painted_by_instance ? overrides.paint_shader : primitive.shader_index;
  if (scene.needs_attributes) {
    const ShaderBinding& shader = scene.shaders[shader_index];
    hits.materials.MaskedStore(index, lanes,
                               shader.is_metallic_roughness ? kShaderMaterial : kPhongMaterial);
    hits.emissions.MaskedStore(index, lanes, attributes.emission);
    hits.labels.MaskedStore(index, lanes, attributes.label);
    hits.object_ids.MaskedStore(index, lanes, static_cast<int32_t>(attributes.object_id));
    hits.lights.MaskedStore(index, lanes, data.light);
    hits.dielectrics.MaskedStore(index, lanes, kInvalidIndex);
    if (shader.is_metallic_roughness && shader.program_index != ShaderBinding::kConstant) {
      VFloat3 uv = compute_uv();
      hits.shader_queue.inputs.surface_u.MaskedStore(index, lanes, uv.x);
      hits.shader_queue.inputs.surface_v.MaskedStore(index, lanes, uv.y);
    }
  }
  hits.BindShader<MaterialType::kPhong>(
      scene, index, lanes, shader_index, is_painted_by_instance ? VInt(0) : face.face,
      [&]() SIMD_LAMBDA {
        if (is_painted_by_instance) return *overrides.paint_position;
        return data.paint_transform == kInvalidIndex
                   ? compute_uv()
                   : TransformPoint(solids.transforms[data.paint_transform], hit.position);
      });
}

// NOLINTNEXTLINE(misc-no-recursion): instances nest no deeper than kMaxInstanceNesting.
void ComputeInstanceInteraction(const PacketContext& context, const KernelSolids& solids,
                                int32_t instance_index, const VInt& instance_hit_indices,
                                const HitPoint& hit, VMask lanes, InstanceOverrides overrides,
                                SurfaceInteraction& interaction) {
  const KernelSolids& prototype = solids.GetPrototype(instance_index);
  const Primitive& instance = solids.primitives[instance_index];
  const PrimitiveShadingData& data = solids.shading_data[instance_index];
  VFloat3 paint_position;
  if (overrides.paint_shader == kInvalidIndex && instance.shader_index != kInvalidIndex) {
    paint_position = TransformPoint(solids.transforms[data.paint_transform], hit.position);
    overrides.paint_shader = instance.shader_index;
    overrides.paint_position = &paint_position;
  }
  overrides.attributes.FillFrom(data.attributes);
  overrides.instance_path_hash = (overrides.instance_path_hash + instance_index + 1) * 0x3F5B2A17U;

  VMask valid_lanes = lanes;
  auto [object_ray, t_scale] = TransformRayToObjectSpace(
      instance.shape, {hit.ray_origin, hit.ray_direction, {}, 0}, valid_lanes);
  HitPoint object_hit = HitPoint::FromRay(object_ray, hit.distance * t_scale);
  for (UniqueValueIterator entry(instance_hit_indices, lanes); entry.Next();) {
    const HitId& id = context.instance_hits[entry.value];
    for (UniqueValueIterator primitive(id.primitive, entry.lanes); primitive.Next();) {
      if (prototype.primitives[primitive.value].shape.type == ShapeType::kInstance) {
        ComputeInstanceInteraction(context, prototype, primitive.value, id.instance_hit_index,
                                   object_hit, primitive.lanes, overrides, interaction);
        continue;
      }
      ComputePrimitiveInteraction(context, prototype, primitive.value, object_hit, primitive.lanes,
                                  overrides, interaction);
      const auto path_hash =
          static_cast<int32_t>((overrides.instance_path_hash + primitive.value) & 0x3FFFFFFF);
      context.hits.primitives.MaskedStore(context.index, primitive.lanes,
                                          kInvalidIndex - 1 - path_hash);
    }
  }
  interaction.normal =
      Select(lanes, InverseTransformNormal(instance.shape.slabs, Normalize(interaction.normal)),
             interaction.normal);
}

// A ray cannot hit the solid that it leaves, so both sides share one spawn point.
SIMD_INLINE void StoreSpawnPoints(const RayPacket& ray, int index, VMask lanes, HitQueue& hits) {
  hits.positions.MaskedStore(
      index, lanes, ComputeSpawnPoint(ray.origin, ray.direction, hits.distances.Load(index)));
  hits.geometric_normals.MaskedStore(index, lanes, hits.normals.Load(index));
  hits.spawn_offsets.MaskedStore(index, lanes, 0);
  hits.is_back_face.MaskedStore(index, lanes, 0);
}

}  // namespace

void ComputeSurfaceInteractions(const KernelScene& scene, const RayStream& stream,
                                const InstanceHitStack& instance_hits, HitQueue& hits) {
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    const int index = packet * kSimdWidth;
    hits.shader_queue.ClearPacket(index);
    const VInt primitives = hits.primitives.Load(index);
    const VMask is_hit = hits.GetHitMask(index) & (primitives != kInvalidIndex);
    if (!is_hit.Any()) continue;

    const RayPacket& ray = stream.packets[packet];
    HitPoint hit = HitPoint::FromRay(ray, hits.distances.Load(index));
    SurfaceInteraction interaction = {ray.direction, 0};
    for (UniqueValueIterator primitive(primitives, is_hit); primitive.Next();) {
      if (scene.primitives[primitive.value].shape.type != ShapeType::kInstance) {
        ComputePrimitiveInteraction({scene, instance_hits, hits, index}, scene, primitive.value,
                                    hit, primitive.lanes, {}, interaction);
        continue;
      }
      // The call takes copies, so that the originals can stay in registers.
      SurfaceInteraction copy = interaction;
      ComputeInstanceInteraction({scene, instance_hits, hits, index}, scene, primitive.value,
                                 hits.instance_hit_indices.Load(index), HitPoint(hit),
                                 primitive.lanes, {}, copy);
      interaction = copy;
    }
    // A dielectric does not shadow itself.
    if (scene.has_dielectrics())
      interaction.min_light_cosine =
          Select(hits.media.Load(index) == kInvalidIndex, interaction.min_light_cosine, 0);
    hits.min_light_cosines.Store(index, interaction.min_light_cosine);
    hits.normals.Store(index, NormalizeAndFaceForward(interaction.normal, ray.direction));
    if (scene.has_spawn_offsets()) StoreSpawnPoints(ray, index, is_hit, hits);
  }
  if (scene.has_meshes()) ComputeMeshInteractions(scene, stream, hits);
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
