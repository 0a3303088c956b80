#include "worker/kernel/cpu/mesh/mesh_interaction_stage.h"

#include <bit>
#include <cstdint>

#include "common/base/bit_set32.h"
#include "worker/kernel/geometry/transform.h"
#include "worker/kernel/geometry/triangle_interaction.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

SIMD_INLINE void StoreVector(const Array<float, 3>& vector, int ray, SoaArray3& destination) {
#pragma GCC unroll 3
  for (int axis = 0; axis < 3; ++axis) destination.components[axis].values[ray] = vector[axis];
}

SIMD_INLINE Array<float, 3> Multiply(const Matrix3f& matrix, const Array<float, 3>& vector) {
  const auto dot = [&](const Array<float, 3>& row) SIMD_LAMBDA {
    return row[0] * vector[0] + row[1] * vector[1] + row[2] * vector[2];
  };
  return {dot(matrix[0]), dot(matrix[1]), dot(matrix[2])};
}

SIMD_INLINE void StoreInstanceAttributes(const KernelScene& scene, const MeshInstance& instance,
                                         int ray, HitQueue& hits) {
  hits.materials.values[ray] = instance.material;
  hits.material_overrides.values[ray] = instance.attributes.material_override;
  hits.emissions.values[ray] = instance.attributes.emission;
  hits.labels.values[ray] = instance.attributes.label;
  hits.object_ids.values[ray] = static_cast<int32_t>(instance.attributes.object_id);
  hits.dielectrics.values[ray] = instance.dielectric;
  hits.lights.values[ray] =
      instance.first_light +
      (instance.first_light == kInvalidIndex ? 0 : hits.triangles.values[ray]);
  if (scene.needs_uv) hits.solid_indices.values[ray] = static_cast<int32_t>(instance.solid_index);
}

SIMD_INLINE void StoreTangents(const MeshInstance& instance, const KernelMesh& mesh,
                               const TrianglePoint& point, const Array<float, 3>& normal, int ray,
                               HitQueue& hits) {
  const auto [x, y, z, handedness] =
      (mesh.tangents == nullptr ? Array<float, 4>{} : point.Interpolate(mesh.tangents)).elements;
  const Vec3<float> bitangent =
      Cross(Vec3<float>::Broadcast(normal), Vec3<float>{x, y, z}) * (handedness < 0 ? -1.0F : 1.0F);
  StoreVector(Multiply(instance.tangent_matrix, {x, y, z}), ray, hits.tangents);
  StoreVector(Multiply(instance.tangent_matrix, {bitangent.x, bitangent.y, bitangent.z}), ray,
              hits.bitangents);
}

// Each ray may be in another mesh, so this is scalar code. It leaves `hits.normals` unnormalized,
// and zero if the mesh has none.
SIMD_INLINE void InterpolateVertexAttributes(const KernelScene& scene, int ray, HitQueue& hits) {
  const MeshInstance& instance = scene.triangles.instances[hits.mesh_instances.values[ray]];
  const KernelMesh& mesh = scene.triangles.meshes[instance.mesh];
  StoreInstanceAttributes(scene, instance, ray, hits);
  const auto point =
      TrianglePoint::Create(instance, mesh, hits.triangles.values[ray],
                            {hits.barycentrics[0].values[ray], hits.barycentrics[1].values[ray]});
  const Array<float, 3> normal =
      mesh.normals == nullptr ? Array<float, 3>{} : point.Interpolate(mesh.normals);
  StoreVector(Multiply(instance.normal_matrix, normal), ray, hits.normals);
  if (scene.has_vertex_colors) {
    const Array<float, 4> color =
        instance.material >= 0 ? point.GetColor(mesh) : Array<float, 4>{1, 1, 1, 1};
    StoreVector({color[0], color[1], color[2]}, ray, hits.vertex_colors);
  }
  if (instance.needs_tangents) StoreTangents(instance, mesh, point, normal, ray, hits);
  if (!instance.needs_uv) return;
  for (int uv_set = 0; uv_set < 2; ++uv_set) {
    const Array<float, 2> uv = instance.uses_barycentric_uv
                                   ? Array<float, 2>{point.weights[1], point.weights[2]}
                                   : point.GetUv(mesh, uv_set);
    hits.uvs[uv_set][0].values[ray] = uv[0];
    hits.uvs[uv_set][1].values[ray] = uv[1];
  }
}

// `array` may be null and `index` out of range, since a prefetch cannot fault.
template <typename T>
SIMD_INLINE void PrefetchElement(const T* array, uintptr_t index) {
  __builtin_prefetch(
      std::bit_cast<const void*>(std::bit_cast<uintptr_t>(array) + sizeof(T) * index));
}

// Starts to load the vertex indices of the hit, or if they are loaded, its vertex attributes.
template <bool kHasIndices>
SIMD_INLINE void PrefetchVertices(const TriangleScene& triangles, const HitQueue& hits, int ray) {
  const MeshInstance& instance = triangles.instances[hits.mesh_instances.values[ray]];
  const KernelMesh& mesh = triangles.meshes[instance.mesh];
  const Array<uint32_t, 3>& vertices = mesh.triangles[hits.triangles.values[ray]];
  if (!kHasIndices) return __builtin_prefetch(&vertices);
#pragma GCC unroll 3
  for (const uint32_t vertex : vertices) {
    PrefetchElement(mesh.normals, vertex);
    if (instance.needs_uv) PrefetchElement(mesh.uv_sets[0], vertex);
  }
}

// Starts to load the base color's texels, assuming that its texture repeats.
SIMD_INLINE void PrefetchTexels(const MaterialTables& tables, const HitQueue& hits, int ray) {
  const int32_t material = hits.materials.values[ray];
  if (material < 0 || tables.materials[material].textures.base_color == kNoTexture) return;
  const KernelTextureBinding& binding =
      tables.texture_bindings[tables.materials[material].textures.base_color];
  const auto get_texel = [&](int row, float sign, int32_t size) SIMD_LAMBDA {
    const auto& [u_factor, v_factor, offset] = binding.uv_transform[row].elements;
    const auto& [u, v] = hits.uvs[binding.uv_set].elements;
    const float coordinate = sign * (u.values[ray] * u_factor + v.values[ray] * v_factor + offset);
    const float position =
        (coordinate - __builtin_floorf(coordinate)) * static_cast<float>(size) - 0.5F;
    return position > 0 ? static_cast<uintptr_t>(static_cast<int32_t>(position)) : 0;
  };
  const image::TextureView& texture = binding.texture;
  const uintptr_t index =
      get_texel(1, -1, texture.height) * texture.width + get_texel(0, 1, texture.width);
  PrefetchElement(texture.rgba8, index);
  PrefetchElement(texture.rgba8, index + texture.width);
}

// Returns `normal` at unit length on the side of `geometric_normal`, or else `geometric_normal`.
SIMD_INLINE VFloat3 FinishShadingNormal(const KernelScene& scene, const VFloat3& normal,
                                        const VFloat3& geometric_normal, const VFloat3& direction) {
  const VFloat length = Sqrt(Dot(normal, normal));
  VFloat3 unit_normal =
      normal * (Select(Dot(normal, geometric_normal) < 0, VFloat(-1), 1) / length);
  VMask is_valid = (length > 1e-18F) & (length < kInfinity);
  // The Whitted integrator reflects and refracts about this normal, which must face the ray.
  if (!scene.is_path_traced) is_valid &= Dot(unit_normal, direction) < 0;
  return Select(is_valid, unit_normal, geometric_normal);
}

SIMD_INLINE void BindShaders(const KernelScene& scene, int index, const VInt& instances,
                             VMask lanes, HitQueue& hits) {
  for (UniqueValueIterator each(instances, lanes); each.Next();) {
    const MeshInstance& instance = scene.triangles.instances[each.value];
    if (instance.shader_index == kInvalidIndex) continue;
    const bool is_painted = instance.paint_transform != kInvalidIndex;
    hits.BindShader<MaterialType::kPhong>(
        scene, index, each.lanes, instance.shader_index,
        is_painted ? VInt(0) : hits.triangles.Load(index), [&]() SIMD_LAMBDA {
          VFloat3 uv = {hits.uvs[0][0].Load(index), hits.uvs[0][1].Load(index), 0};
          hits.shader_queue.inputs.surface_u.MaskedStore(index, each.lanes, uv.x);
          hits.shader_queue.inputs.surface_v.MaskedStore(index, each.lanes, uv.y);
          return is_painted ? TransformPoint(scene.transforms[instance.paint_transform],
                                             hits.positions.Load(index))
                            : uv;
        });
  }
}

}  // namespace

void ComputeMeshInteractions(const KernelScene& scene, const RayStream& stream, HitQueue& hits) {
  const auto get_lanes = [&](int index) SIMD_LAMBDA {
    return hits.mesh_instances.Load(index) != kInvalidIndex;
  };
  const auto for_each_hit = [&](const auto& function) SIMD_LAMBDA {
    for (int index = 0; index < stream.packet_count * kSimdWidth; index += kSimdWidth) {
      for (const int lane : BitSet32(get_lanes(index).ToBits())) function(index + lane);
    }
  };
  // Incoherent hits miss the cache, so each step's loads are started for all of them beforehand.
  const bool prefetches = kPixelsPerBlock > 1 && stream.is_incoherent;
  if (prefetches) {
    for_each_hit([&](int ray) SIMD_LAMBDA { PrefetchVertices<false>(scene.triangles, hits, ray); });
    for_each_hit([&](int ray) SIMD_LAMBDA { PrefetchVertices<true>(scene.triangles, hits, ray); });
  }
  if (scene.has_vertex_colors) {
    for (int packet = 0; packet < stream.packet_count; ++packet)
      hits.vertex_colors.Store(packet * kSimdWidth, {1, 1, 1});
  }
  // The vector loop runs after all the scalar stores, since it could not forward from them.
  for_each_hit([&](int ray) SIMD_LAMBDA { InterpolateVertexAttributes(scene, ray, hits); });
  if (prefetches && scene.needs_attributes && !scene.material_tables.texture_bindings.empty())
    for_each_hit([&](int ray) SIMD_LAMBDA { PrefetchTexels(scene.material_tables, hits, ray); });
  for (int packet = 0; packet < stream.packet_count; ++packet) {
    const int index = packet * kSimdWidth;
    const VMask lanes = get_lanes(index);
    if (!lanes.Any()) continue;
    hits.normals.MaskedStore(
        index, lanes,
        FinishShadingNormal(scene, hits.normals.Load(index), hits.geometric_normals.Load(index),
                            stream.packets[packet].direction));
    hits.min_light_cosines.MaskedStore(index, lanes, 0);
    if (scene.needs_uv) {
      hits.uv_and_faces.MaskedStore(index, lanes,
                                    {hits.uvs[0][0].Load(index), hits.uvs[0][1].Load(index),
                                     Convert<float>(hits.triangles.Load(index))});
    }
    if (scene.triangles.has_shaders)
      BindShaders(scene, index, hits.mesh_instances.Load(index), lanes, hits);
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
