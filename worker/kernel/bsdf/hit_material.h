// Converts the material of a hit, of whichever kind, to the parameters of a BSDF and its emission.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/simd/gather-inl.h"
#include "worker/kernel/bsdf/material_textures.h"
#include "worker/kernel/bsdf/phong.h"
#include "worker/kernel/bsdf/surface_material.h"
#include "worker/kernel/geometry/medium.h"
#include "worker/kernel/hit_queue.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

// The materials of the vector of hits at `index`. Only `lanes` are valid.
class HitMaterial {
 public:
  HitMaterial(const KernelScene& scene, const HitQueue& hits, int index, VMask lanes)
      : scene_(scene), tables_(scene.material_tables), hits_(hits), index_(index) {
    const VMask none = VMask::None();
    const VFloat3 normal = hits.normals.Load(index);
    surface = {.geometric_normal = hits.geometric_normals.Load(index),
               .normal = normal,
               .clearcoat_normal = normal,
               .color = {0, 0, 0},
               .roughness = 0,
               .diffuse = 0,
               .metallic = 0,
               .transmission = 0,
               .mirror = 0,
               .specular = 0,
               .dielectric_f0 = {0, 0, 0},
               .ior_ratio = 1,
               .is_thin = none,
               .is_phong = none,
               .clearcoat = 0,
               .clearcoat_roughness = 0};
    emission = {0, 0, 0};
    unsampled_emission = {0, 0, 0};

    const VInt materials = hits.materials.Load(index);
    const VMask is_model = lanes & (materials > kPhongMaterial);
    const VMask is_shader = lanes & (materials == kShaderMaterial);
    surface.is_phong = lanes & (materials == kPhongMaterial);
    const VMask is_unlit = is_model.Any() ? LoadModelMaterials(materials, is_model) : none;
    if (is_shader.Any()) LoadShaderOutputs(is_shader);
    if (tables_.has_transmission) ApplyGlassOperator(lanes);
    if (!tables_.emissions.empty()) ApplyEmissionOperator(lanes);

    // Metal hides the other parts, and transmission replaces the diffuse one.
    const VFloat nonmetallic = VFloat(1) - surface.metallic;
    surface.transmission = surface.transmission * nonmetallic;
    surface.diffuse = Max(nonmetallic - surface.transmission, 0);
    if (is_unlit.Any()) MakeUnlit(is_unlit);
    if (surface.is_phong.Any()) LoadPhongOutputs(surface.is_phong);
  }

  // At the boundary of a mesh's volume, the ratio of indices is left to the path, which knows the
  // other side.
  SurfaceMaterial surface;
  VFloat3 emission;
  // What unlit materials and `finish` emit, which light sampling ignores.
  VFloat3 unsampled_emission;

 private:
  static SIMD_INLINE VFloat3 GetFirstThree(const Array<VFloat, 4>& quad) {
    return {quad[0], quad[1], quad[2]};
  }
  static SIMD_INLINE VFloat3 ClampColor(const VFloat3& color, float limit) {
    return {Clamp(color.x, 0, limit), Clamp(color.y, 0, limit), Clamp(color.z, 0, limit)};
  }

  // Returns the lanes that are unlit.
  SIMD_INLINE VMask LoadModelMaterials(const VInt& materials, VMask lanes) {
    const RecordGather records(tables_.materials.data(), SelectOrZero(lanes, materials));
    Array<VFloat, 4> quad = records.LoadQuad(offsetof(KernelMaterial, base_color));
    const VInt features = SelectOrZero(lanes, BitCast<int32_t>(quad[3]));
    const auto get_lanes_with = [&](int32_t feature)
                                    SIMD_LAMBDA { return (features & feature) != 0; };
    surface.color = Select(lanes, GetFirstThree(quad), surface.color);
    VInt volume = kVacuum;
    if (const VMask used = get_lanes_with(KernelMaterial::kSpecular); used.Any()) {
      quad = records.LoadQuad(offsetof(KernelMaterial, metallic));
      surface.metallic = SelectOrZero(used, quad[0]);
      surface.roughness = SelectOrZero(used, quad[1]);
      surface.specular = SelectOrZero(used, quad[2]);
      volume = SelectOrZero(used, BitCast<int32_t>(quad[3]));
      quad = records.LoadQuad(offsetof(KernelMaterial, dielectric_f0));
      surface.dielectric_f0 = Select(used, GetFirstThree(quad), surface.dielectric_f0);
    }
    if (const VMask used = get_lanes_with(KernelMaterial::kEmissive); used.Any()) {
      quad = records.LoadQuad(offsetof(KernelMaterial, emission));
      emission = Select(used, GetFirstThree(quad), emission);
    }
    if (const VMask used = get_lanes_with(KernelMaterial::kTransmissiveOrCoated); used.Any()) {
      quad = records.LoadQuad(offsetof(KernelMaterial, transmission));
      surface.transmission = SelectOrZero(used, quad[0]);
      surface.ior_ratio = Select(used, VFloat(1) / quad[1], 1);
      surface.is_thin = used & (volume == kVacuum);
      surface.clearcoat = SelectOrZero(used, quad[2]);
      surface.clearcoat_roughness = SelectOrZero(used, quad[3]);
    }
    for (UniqueValueIterator each(materials, get_lanes_with(KernelMaterial::kTextured));
         each.Next();)
      ApplyTextures(tables_.materials[each.value], each.lanes);
    if (scene_.has_vertex_colors) {
      surface.color = Select(lanes, ClampColor(surface.color * hits_.vertex_colors.Load(index_), 1),
                             surface.color);
    }
    return get_lanes_with(KernelMaterial::kUnlit);
  }

  void ApplyTextures(const KernelMaterial& material, VMask lanes) {
    const auto& [first_set, second_set] = hits_.uvs.elements;
    const TextureCoordinates uvs = {{first_set[0].Load(index_), second_set[0].Load(index_)},
                                    {first_set[1].Load(index_), second_set[1].Load(index_)}};
    const auto sample = [&](int32_t texture)
                            SIMD_LAMBDA { return SampleTexture(tables_, texture, uvs, lanes); };
    const auto modulate = [&](VFloat& parameter, VFloat factor) SIMD_LAMBDA {
      parameter = Select(lanes, Clamp(parameter * factor, 0, 1), parameter);
    };
    const auto modulate_color = [&](VFloat3& color, int32_t texture, float limit) SIMD_LAMBDA {
      if (texture == kNoTexture) return;
      color = Select(lanes, ClampColor(color * sample(texture).color, limit), color);
    };
    const MaterialTextures& textures = material.textures;
    modulate_color(surface.color, textures.base_color, 1);
    modulate_color(emission, textures.emission, kInfinity);
    modulate_color(surface.dielectric_f0, textures.specular_color, 1);
    if (textures.metallic_roughness != kNoTexture) {
      const VFloat3 texel = sample(textures.metallic_roughness).color;
      modulate(surface.roughness, texel.y);
      modulate(surface.metallic, texel.z);
    }
    if (textures.transmission != kNoTexture)
      modulate(surface.transmission, sample(textures.transmission).color.x);
    if (textures.specular != kNoTexture)
      modulate(surface.specular, sample(textures.specular).alpha);
    if (textures.clearcoat != kNoTexture)
      modulate(surface.clearcoat, sample(textures.clearcoat).color.x);
    if (textures.clearcoat_roughness != kNoTexture)
      modulate(surface.clearcoat_roughness, sample(textures.clearcoat_roughness).color.y);
    if (textures.normal != kNoTexture)
      ApplyNormalMap(sample(textures.normal).color, material.normal_scale, lanes, surface.normal);
    if (textures.clearcoat_normal != kNoTexture) {
      ApplyNormalMap(sample(textures.clearcoat_normal).color, material.clearcoat_normal_scale,
                     lanes, surface.clearcoat_normal);
    }
  }

  // Leaves `normal` as it is where the tangents are degenerate, or the result would face away.
  SIMD_INLINE void ApplyNormalMap(const VFloat3& texel, float scale, VMask lanes,
                                  VFloat3& normal) const {
    VFloat3 tangent = hits_.tangents.Load(index_);
    tangent = Normalize(tangent - normal * Dot(normal, tangent));
    VFloat3 bitangent = Cross(normal, tangent);
    bitangent = bitangent * CopySign(VFloat(1), Dot(bitangent, hits_.bitangents.Load(index_)));
    // The back face has the opposite of the front's normal.
    const VFloat slope_scale = Select(hits_.is_back_face.Load(index_) == 0, VFloat(scale), -scale);
    VFloat3 mapped =
        Normalize((tangent * (texel.x * 2 - 1) + bitangent * (texel.y * 2 - 1)) * slope_scale +
                  normal * (texel.z * 2 - 1));
    normal = Select(lanes & (Dot(mapped, surface.geometric_normal) > 0), mapped, normal);
  }

  SIMD_INLINE void LoadShaderOutputs(VMask lanes) {
    constexpr float kDefaultF0 = 0.04F;
    const auto load = [&](int output) SIMD_LAMBDA {
      return Clamp(hits_.shader_outputs[output].Load(index_), 0, 1);
    };
    surface.color = Select(lanes, ClampColor(hits_.LoadColor(index_), 1), surface.color);
    surface.metallic = Select(lanes, load(kMetallicOutput), surface.metallic);
    surface.roughness = Select(lanes, load(kRoughnessOutput), surface.roughness);
    surface.specular = Select(lanes, VFloat(1), surface.specular);
    surface.dielectric_f0 =
        Select(lanes, VFloat3{kDefaultF0, kDefaultF0, kDefaultF0}, surface.dielectric_f0);
  }

  SIMD_INLINE void LoadPhongOutputs(VMask lanes) {
    constexpr float kMaxCoefficient = 1e9F;
    const PhongBsdf phong = {scene_, hits_, index_};
    const VFloat diffuse = Clamp(phong.Load(kPhongDiffuse), 0, kMaxCoefficient);
    surface.color =
        Select(lanes, ClampColor(hits_.LoadColor(index_), kMaxCoefficient), surface.color);
    surface.diffuse = Select(lanes, diffuse, surface.diffuse);
    surface.specular = Select(lanes, VFloat(0), surface.specular);
    surface.mirror = SelectOrZero(lanes, Clamp(phong.GetMirrorCoefficient(), 0, kMaxCoefficient));
    if (scene_.material_overrides.empty()) return;
    unsampled_emission = Select(lanes,
                                surface.color * VFloat3::Broadcast(scene_.ambient) *
                                    Max(phong.GetAmbientCoefficient() - diffuse, 0),
                                unsampled_emission);
  }

  SIMD_INLINE void ApplyGlassOperator(VMask lanes) {
    const auto make_glass = [&](VMask glass_lanes, VFloat transmission) SIMD_LAMBDA {
      surface.transmission = Select(glass_lanes, Clamp(transmission, 0, 1), surface.transmission);
      surface.specular = Select(glass_lanes, VFloat(1), surface.specular);
      surface.is_thin &= ~glass_lanes;
    };
    if (scene_.has_dielectrics()) {
      const VInt media = Select(lanes, hits_.media.Load(index_), kInvalidIndex);
      auto [transmission, ior_ratio] =
          GetDielectricInterface(scene_, media, hits_.GetOutsideIor(scene_, index_));
      make_glass(media != kInvalidIndex, transmission);
      surface.ior_ratio = Select(media != kInvalidIndex, ior_ratio, surface.ior_ratio);
    }
    if (tables_.dielectrics.empty()) return;
    const VInt dielectrics = hits_.dielectrics.Load(index_);
    for (UniqueValueIterator each(dielectrics, lanes & (dielectrics != kInvalidIndex));
         each.Next();) {
      const KernelDielectric& dielectric = tables_.dielectrics[each.value];
      make_glass(each.lanes, dielectric.transmission);
      // A model's material may be metal, which would hide the glass.
      surface.metallic = Select(each.lanes & (hits_.materials.Load(index_) > kPhongMaterial),
                                VFloat(0), surface.metallic);
    }
  }

  SIMD_INLINE void ApplyEmissionOperator(VMask lanes) {
    const VInt emissions = hits_.emissions.Load(index_);
    for (UniqueValueIterator each(emissions, lanes & (emissions != kInvalidIndex)); each.Next();)
      emission = Select(each.lanes, VFloat3::Broadcast(tables_.emissions[each.value]), emission);
  }

  SIMD_INLINE void MakeUnlit(VMask lanes) {
    unsampled_emission = Select(lanes, surface.color, unsampled_emission);
    surface.diffuse = Select(lanes, VFloat(0), surface.diffuse);
  }

  const KernelScene& scene_;
  const MaterialTables& tables_;
  const HitQueue& hits_;
  int index_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
