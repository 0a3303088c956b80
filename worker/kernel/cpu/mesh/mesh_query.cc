#include "worker/kernel/cpu/mesh/mesh_query.h"

#include <bit>

#include "worker/kernel/bsdf/material_textures.h"
#include "worker/kernel/geometry/triangle_interaction.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {
namespace {

// Mixes `value` into `hash`, with the finalizer of MurmurHash3.
SIMD_INLINE uint32_t CombineHash(uint32_t hash, uint32_t value) {
  hash = (hash ^ value) + 0x9E3779B9U;
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

SIMD_INLINE uint32_t GetAlphaSeed(const MeshQuery& query, int ray_index) {
  const int packet = ray_index / kSimdWidth;
  const int lane = ray_index % kSimdWidth;
  if (query.scene.is_path_traced) return ExtractLane(query.stream.alpha_seeds[packet], lane);
  const auto& [origin, direction, inverse_direction, magnitude] = query.stream.packets[packet];
  uint32_t hash = 0;
  for (const VFloat* const component :
       {&origin.x, &origin.y, &origin.z, &direction.x, &direction.y, &direction.z}) {
    hash = CombineHash(hash, std::bit_cast<uint32_t>(ExtractLane(*component, lane)));
  }
  return hash;
}

}  // namespace

bool MeshQuery::AcceptsHit(int ray_index, int32_t instance_index, int32_t triangle,
                           Array<float, 2> barycentrics) const {
  const MeshInstance& instance = scene.triangles.instances[instance_index];
  if ((instance.surface_kinds & surface_kinds) == 0) return false;
  if (skipped_hits != nullptr && skipped_hits->instances.values[ray_index] == instance_index &&
      skipped_hits->triangles.values[ray_index] == triangle) {
    return false;
  }
  if ((instance.surface_kinds & kAlphaTestedSurface) == 0) return true;

  const KernelMesh& mesh = scene.triangles.meshes[instance.mesh];
  const auto point = TrianglePoint::Create(instance, mesh, triangle, barycentrics);
  const Array<float, 2> first_uv = point.GetUv(mesh, 0);
  const Array<float, 2> second_uv = point.GetUv(mesh, 1);
  const float opacity =
      EvaluateOpacity(scene.material_tables, scene.material_tables.materials[instance.material],
                      {{first_uv[0], second_uv[0]}, {first_uv[1], second_uv[1]}},
                      point.GetColor(mesh)[3], VMask::FirstN(1))
          .GetFirstLane();
  if (opacity <= 0 || opacity >= 1) return opacity >= 1;
  const uint32_t hash =
      CombineHash(CombineHash(GetAlphaSeed(*this, ray_index), instance_index), triangle);
  return static_cast<float>(hash >> 8) * 0x1p-24F < opacity;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
