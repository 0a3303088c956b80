// The hits of one bounce, which the stages fill in turn.
#pragma once

#include "common/base/array.h"
#include "worker/kernel/geometry/volume_stack.h"
#include "worker/kernel/shader_queue.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// The sides of a surface, as factors of its geometric normal.
inline constexpr float kIncidentSide = 1;
inline constexpr float kTransmittedSide = -1;

// The arrays are indexed by ray. Where a ray missed, only `distances` is valid, and the color if
// the scene has a background.
struct HitQueue {
  SIMD_INLINE VMask GetHitMask(int index) const { return distances.Load(index) < kInfinity; }
  SIMD_INLINE VFloat3 LoadColor(int index) const {
    return {shader_outputs[0].Load(index), shader_outputs[1].Load(index),
            shader_outputs[2].Load(index)};
  }

  // Returns the origin of the rays that leave on `side`, if KernelScene::has_spawn_offsets().
  SIMD_INLINE VFloat3 GetSpawnPoint(int index, float side) const {
    return positions.Load(index) +
           geometric_normals.Load(index) * (spawn_offsets.Load(index) * side);
  }

  SIMD_INLINE VFloat GetOutsideIor(const KernelScene& scene, int index) const {
    if (!scene.traits.has_adjacent_dielectrics) return 1;
    return Select(primitives.Load(index) == kInvalidIndex, VFloat(1), outside_iors.Load(index));
  }

  // Requires a scene whose meshes refract.
  SIMD_INLINE VolumeCrossing LoadVolumeCrossing(int index) const {
    const VFloat incident_ior = incident_solid_iors.Load(index);
    const VFloat transmitted_ior = transmitted_solid_iors.Load(index);
    return {exited_volumes.Load(index), entered_volumes.Load(index),
            incident_ior + transmitted_ior > 0, incident_ior, transmitted_ior};
  }

  // Gives the `lanes` at `index` the outputs of a shader of `kType`: at once if they are constant,
  // and otherwise once the shader queue is evaluated. Only then is `get_coordinates()` called.
  template <MaterialType kType, typename GetCoordinates>
  SIMD_INLINE void BindShader(const KernelScene& scene, int index, VMask lanes,
                              int32_t shader_index, VInt face,
                              const GetCoordinates& get_coordinates) {
    const ShaderBinding& shader = scene.shaders[shader_index];
    if (shader.program_index != ShaderBinding::kConstant) {
      return shader_queue.Enqueue(index, lanes, shader_index, shader, face, get_coordinates());
    }
    constexpr int kOutputCount = GetShaderOutputCount(kType);
#pragma GCC unroll 16
    for (int output = 0; output < kOutputCount; ++output) {
      shader_outputs[output].MaskedStore(index, lanes, shader.constant_outputs[output]);
    }
  }

  // Calls `permute(arrays...)` for the arrays that the intersection stage sets.
  template <typename Permutation>
  SIMD_INLINE void PermuteIntersections(const KernelScene& scene, const Permutation& permute) {
    permute(distances, primitives, instance_hit_indices, media);
    if (scene.traits.has_adjacent_dielectrics) permute(outside_iors);
    if (scene.has_meshes()) {
      permute(mesh_instances, triangles, barycentrics[0], barycentrics[1], positions,
              geometric_normals, spawn_offsets, is_back_face);
    }
    if (scene.has_mesh_volumes())
      permute(exited_volumes, entered_volumes, incident_solid_iors, transmitted_solid_iors);
  }

  // Set by the intersection stage.
  int packet_count;
  SoaArray<float> distances;  // infinite for a miss
  // A ray that leaves the surface cannot enter the convex term of this index. Inside an instance,
  // the interaction stage replaces it by a hash of the instance path, which is below kInvalidIndex.
  SoaArray<int32_t> primitives;
  SoaArray<int32_t> instance_hit_indices;  // as in HitId
  SoaArray<int32_t> media;  // of a transmitted ray; set only if the scene has dielectrics
  // The index of refraction outside a dielectric solid. Set only if the scene has adjacent ones.
  SoaArray<float> outside_iors;

  // Set by the intersection stage if the scene has meshes. Where a triangle was hit, `primitives`
  // is kInvalidIndex.
  SoaArray<int32_t> mesh_instances;        // kInvalidIndex unless a triangle was hit
  SoaArray<int32_t> triangles;             // an index into the instance's mesh
  Array<SoaArray<float>, 2> barycentrics;  // as TrianglePoint::Create takes them

  // Set for every ray if the scene's meshes refract, as in VolumeCrossing.
  SoaArray<int32_t> exited_volumes;
  SoaArray<int32_t> entered_volumes;
  SoaArray<float> incident_solid_iors;
  SoaArray<float> transmitted_solid_iors;

  // Set for every hit if KernelScene::has_spawn_offsets(). A ray that leaves the surface starts at
  // `positions` ± `geometric_normals` · `spawn_offsets`.
  SoaArray3 positions;
  SoaArray3 geometric_normals;     // of unit length, facing the ray
  SoaArray<float> spawn_offsets;   // 0 on a solid
  SoaArray<int32_t> is_back_face;  // 1 where the ray leaves a closed mesh, and otherwise 0

  // Set by the surface interaction stage if KernelScene::needs_attributes.
  SoaArray<int32_t> materials;    // of a model, or kPhongMaterial or kShaderMaterial
  SoaArray<int32_t> emissions;    // as in SurfaceAttributes
  SoaArray<int32_t> labels;       // as in SurfaceAttributes
  SoaArray<int32_t> object_ids;   // as in SurfaceAttributes
  SoaArray<int32_t> lights;       // the area light that was hit, or kInvalidIndex
  SoaArray<int32_t> dielectrics;  // as in MeshInstance; kInvalidIndex on a solid

  // Set by the surface interaction stage where a model's material needs them.
  Array<Array<SoaArray<float>, 2>, 2> uvs;  // indexed by uv set, and then 0 for u and 1 for v
  SoaArray3 tangents;                       // of any length, toward increasing u
  SoaArray3 bitangents;                     // of any length, toward increasing v
  SoaArray3 vertex_colors;                  // set if KernelScene::has_vertex_colors

  // Set by the surface interaction stage.
  SoaArray3 normals;  // for shading: of unit length, on the side that the ray comes from
  SoaArray<float> min_light_cosines;     // A light is occluded unless n·l exceeds this.
  SoaArray<int32_t> material_overrides;  // set only if the scene has any
  SoaArray3 uv_and_faces;                // set only with KernelScene::needs_uv
  SoaArray<int32_t> solid_indices;       // set only with KernelScene::needs_uv
  ShaderQueue shader_queue;

  // Complete after the shader stage. material.h gives their meaning.
  Array<SoaArray<float>, kMaxShaderOutputs> shader_outputs;
  SoaArray3 emitted_radiance;  // set only if KernelScene::has_emitted_radiance
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
