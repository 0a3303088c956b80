// Approximates metallic-roughness materials by GML's surface model, for the Whitted integrator.
#pragma once

#include "worker/kernel/bsdf/material_textures.h"
#include "worker/kernel/geometry/medium.h"
#include "worker/kernel/hit_queue.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// Replaces the color of the `lanes` at `index` by that of `material`, and sets the further outputs
// as a `material` function would. Returns its emitted radiance.
inline VFloat3 EvaluateModelMaterial(const KernelScene& scene, const KernelMaterial& material,
                                     int index, VMask lanes, HitQueue& hits) {
  const MaterialTables& tables = scene.material_tables;
  TextureCoordinates uvs = {{hits.uvs[0][0].Load(index), hits.uvs[1][0].Load(index)},
                            {hits.uvs[0][1].Load(index), hits.uvs[1][1].Load(index)}};
  VFloat3 color = EvaluateBaseColor(tables, material, uvs, lanes);
  if (scene.has_vertex_colors) color = color * hits.vertex_colors.Load(index);
  VFloat3 factors = SampleTexture(tables, material.textures.metallic_roughness, uvs, lanes).color;
  for (int channel = 0; channel < kColorOutputCount; ++channel)
    hits.shader_outputs[channel].MaskedStore(index, lanes, color[channel]);
  hits.shader_outputs[kMetallicOutput].MaskedStore(index, lanes, factors.z * material.metallic);
  hits.shader_outputs[kRoughnessOutput].MaskedStore(index, lanes, factors.y * material.roughness);
  return (material.features & KernelMaterial::kUnlit) != 0
             ? color
             : EvaluateEmission(tables, material, uvs, lanes);
}

// Replaces the metallic and roughness outputs of the `lanes` at `index` by kd, ks and n. A mirror
// cannot be blurred, so it fades into the diffuse term as the roughness grows.
SIMD_INLINE void ConvertToPhong(const KernelScene& scene, int index, VMask lanes, VMask is_unlit,
                                HitQueue& hits) {
  const VFloat metallic = Clamp(hits.shader_outputs[kMetallicOutput].Load(index), 0, 1);
  const VFloat roughness = Clamp(hits.shader_outputs[kRoughnessOutput].Load(index), 0, 1);
  const VFloat smoothness = VFloat(1) - roughness;
  VFloat opacity = Select(is_unlit, VFloat(0), 1);
  if (scene.has_dielectrics()) {
    const VInt media = Select(lanes, hits.media.Load(index), kInvalidIndex);
    opacity = opacity * Max(VFloat(1) - GetDielectricInterface(scene, media).transmission, 0);
  }
  const VFloat specular = Lerp(VFloat(0.08F), VFloat(0.9F), metallic) * smoothness * smoothness;
  // The Blinn-Phong lobe as wide as a microfacet distribution, after Walter et al. (2007).
  const VFloat alpha = Max(roughness * roughness, 0.04F);
  hits.shader_outputs[kPhongDiffuse].MaskedStore(index, lanes, (VFloat(1) - specular) * opacity);
  hits.shader_outputs[kPhongSpecular].MaskedStore(index, lanes, specular * opacity);
  hits.shader_outputs[kPhongExponent].MaskedStore(index, lanes,
                                                  Max(VFloat(2) / (alpha * alpha) - 2, 1));
}

// Gives each of `hits` the outputs of MaterialType::kPhong, and its emitted radiance. Their shaders
// must have run, and the scene must have `needs_attributes`.
inline void ApproximateMaterials(const KernelScene& scene, HitQueue& hits) {
  const MaterialTables& tables = scene.material_tables;
  for (int index = 0; index < hits.packet_count * kSimdWidth; index += kSimdWidth) {
    const VMask is_hit = hits.GetHitMask(index);
    const VInt materials = hits.materials.Load(index);
    VFloat3 emission = {0, 0, 0};
    VMask is_unlit = VMask::None();
    for (UniqueValueIterator each(materials, is_hit & (materials > kPhongMaterial)); each.Next();) {
      const KernelMaterial& material = tables.materials[each.value];
      emission = Select(each.lanes, EvaluateModelMaterial(scene, material, index, each.lanes, hits),
                        emission);
      if ((material.features & KernelMaterial::kUnlit) != 0) is_unlit |= each.lanes;
    }
    if (const VMask lanes = is_hit & (materials != kPhongMaterial); lanes.Any())
      ConvertToPhong(scene, index, lanes, is_unlit, hits);
    if (!scene.has_emitted_radiance) continue;
    const VInt emissions = hits.emissions.Load(index);
    for (UniqueValueIterator each(emissions, is_hit & (emissions != kInvalidIndex)); each.Next();)
      emission = Select(each.lanes, VFloat3::Broadcast(tables.emissions[each.value]), emission);
    hits.emitted_radiance.Store(index, emission);
  }
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
