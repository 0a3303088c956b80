#include "worker/accel/material/material_table.h"

#include <algorithm>

#include "common/image/texture.h"
#include "common/simd/transcendental-inl.h"
#include "worker/accel/material/albedo_tables.h"

namespace tessera::accel {
namespace {

using kernel::KernelMaterial;
using model::TextureSlot;

float ClampToUnit(float value) { return std::clamp(value, 0.0F, 1.0F); }

// glTF allows an index of 0, for a Fresnel reflectance of 1.
float GetFiniteIor(double ior) { return ior > 0 ? static_cast<float>(std::min(ior, 1e4)) : 1e4F; }

kernel::AlphaMode ConvertAlphaMode(model::AlphaMode mode) {
  if (mode == model::AlphaMode::kOpaque) return kernel::AlphaMode::kOpaque;
  return mode == model::AlphaMode::kMask ? kernel::AlphaMode::kMask : kernel::AlphaMode::kBlend;
}

kernel::Volume MakeVolume(const model::PbrMaterial& material, double model_scale) {
  kernel::Volume volume = {.ior = GetFiniteIor(material.ior)};
  const double distance = std::max(material.attenuation_distance * model_scale, 1e-20);
  for (int channel = 0; channel < 3; ++channel) {
    const double transmittance = std::clamp<double>(material.attenuation_color[channel], 1e-30, 1);
    volume.absorption[channel] =
        static_cast<float>(-simd::scalar::Log(transmittance).GetFirstLane() / distance);
  }
  return volume;
}

void SetScatteringParameters(const model::PbrMaterial& source, KernelMaterial& material) {
  material.metallic = ClampToUnit(source.metallic);
  material.roughness = ClampToUnit(source.roughness);
  material.specular = ClampToUnit(source.specular);
  material.transmission = ClampToUnit(source.transmission);
  material.ior = GetFiniteIor(source.ior);
  material.clearcoat = ClampToUnit(source.clearcoat);
  material.clearcoat_roughness = ClampToUnit(source.clearcoat_roughness);
  const float amplitude = (material.ior - 1) / (material.ior + 1);
  for (int channel = 0; channel < 3; ++channel) {
    material.dielectric_f0[channel] =
        ClampToUnit(amplitude * amplitude * source.specular_color[channel]);
    material.emission[channel] = source.emission[channel];
  }
  if (material.emission != Array<float, 3>{}) material.features |= KernelMaterial::kEmissive;
  if (material.transmission > 0 || material.clearcoat > 0)
    material.features |= KernelMaterial::kTransmissiveOrCoated;
  if (material.metallic > 0 || material.specular > 0 || material.transmission > 0)
    material.features |= KernelMaterial::kSpecular;
}

}  // namespace

MaterialTable::MaterialTable(const scene::Scene& scene)
    : volumes_(kernel::kSolidVolume + 1),
      is_path_traced_(scene.integrator == scene::IntegratorType::kPath),
      has_microfacets_(is_path_traced_ &&
                       std::ranges::count(scene.csg_nodes, scene::CsgNodeType::kMaterial,
                                          &scene::CsgNode::type) > 0),
      has_transmission_(!scene.dielectrics.empty()),
      has_rough_transmission_(has_microfacets_ && has_transmission_) {
  for (const math::Vector3& radiance : scene.emissions) emissions_.push_back(ToFloats(radiance));
  if (scene.models.empty()) return;
  for (const auto& [transmission, ior] : scene.dielectrics)
    dielectrics_.push_back(
        {static_cast<float>(transmission), AddVolume({.ior = GetFiniteIor(ior)})});
}

int32_t MaterialTable::Add(const model::PbrMaterial& source, double model_scale) {
  KernelMaterial& material = materials_.emplace_back();
  for (int channel = 0; channel < 3; ++channel)
    material.base_color[channel] = ClampToUnit(source.base_color[channel]);
  material.alpha = source.alpha;
  material.alpha_cutoff = source.alpha_cutoff;
  material.alpha_mode = ConvertAlphaMode(source.alpha_mode);
  material.normal_scale = source.normal_scale;
  material.clearcoat_normal_scale = source.clearcoat_normal_scale;
  if (source.is_unlit) {
    material.features = KernelMaterial::kUnlit;
  } else {
    SetScatteringParameters(source, material);
  }
  if (material.transmission > 0 && source.has_volume)
    material.volume = AddVolume(MakeVolume(source, model_scale));

  const size_t first_binding = texture_bindings_.size();
  const auto bind = [&](TextureSlot slot) { return AddTextureBinding(source.GetTexture(slot)); };
  material.textures = {.base_color = bind(TextureSlot::kBaseColor),
                       .metallic_roughness = bind(TextureSlot::kMetallicRoughness),
                       .normal = bind(TextureSlot::kNormal),
                       .emission = bind(TextureSlot::kEmission),
                       .transmission = bind(TextureSlot::kTransmission),
                       .specular = bind(TextureSlot::kSpecular),
                       .specular_color = bind(TextureSlot::kSpecularColor),
                       .clearcoat = bind(TextureSlot::kClearcoat),
                       .clearcoat_roughness = bind(TextureSlot::kClearcoatRoughness),
                       .clearcoat_normal = bind(TextureSlot::kClearcoatNormal)};
  material.needs_uv = texture_bindings_.size() > first_binding;
  if (material.needs_uv) material.features |= KernelMaterial::kTextured;
  for (const int32_t binding : {material.textures.clearcoat_normal, material.textures.normal}) {
    if (binding == kernel::kNoTexture) continue;
    material.needs_tangents = true;
    material.normal_uv_set = texture_bindings_[binding].uv_set;
  }

  has_microfacets_ |= (material.features &
                       (KernelMaterial::kSpecular | KernelMaterial::kTransmissiveOrCoated)) != 0;
  has_transmission_ |= material.transmission > 0;
  has_rough_transmission_ |=
      material.roughness > 0 && (material.transmission > 0 || !dielectrics_.empty());
  return static_cast<int32_t>(materials_.size() - 1);
}

kernel::MaterialTables MaterialTable::GetView() const {
  const bool needs_dielectric_albedos = is_path_traced_ && has_rough_transmission_;
  const bool needs_reflection_albedos =
      needs_dielectric_albedos || (is_path_traced_ && has_microfacets_);
  return {.materials = materials_,
          .texture_bindings = texture_bindings_,
          .emissions = emissions_,
          .dielectrics = dielectrics_,
          .volumes = volumes_,
          .has_transmission = has_transmission_,
          .reflection_albedos = needs_reflection_albedos ? GetReflectionAlbedoTable() : nullptr,
          .dielectric_albedos = needs_dielectric_albedos ? GetDielectricAlbedoTable() : nullptr};
}

int32_t MaterialTable::AddTextureBinding(const model::TextureBinding& binding) {
  if (binding.texture == nullptr) return kernel::kNoTexture;
  texture_bindings_.push_back({binding.texture->view,
                               {binding.wrap_u, binding.wrap_v, binding.is_nearest},
                               static_cast<int32_t>(binding.uv_set),
                               binding.uv_transform});
  return static_cast<int32_t>(texture_bindings_.size() - 1);
}

int32_t MaterialTable::AddVolume(const kernel::Volume& volume) {
  volumes_.push_back(volume);
  return static_cast<int32_t>(volumes_.size() - 1);
}

}  // namespace tessera::accel
