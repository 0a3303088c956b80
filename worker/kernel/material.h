// Materials as the kernel reads them: the outputs of shaders, and the tables of models' materials.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/base/array.h"
#include "common/base/array_view.h"
#include "common/image/texture_view.h"

namespace tessera::kernel {

// Fixes the number and meaning of a shader's outputs.
enum class MaterialType : uint8_t { kPhong, kBackground, kMetallicRoughness };

// Every material's first three outputs are a color.
inline constexpr int kColorOutputCount = 3;

// The further outputs of MaterialType::kPhong.
inline constexpr int kPhongDiffuse = 3;
inline constexpr int kPhongSpecular = 4;
inline constexpr int kPhongExponent = 5;

// The further outputs of MaterialType::kMetallicRoughness.
inline constexpr int kMetallicOutput = 3;
inline constexpr int kRoughnessOutput = 4;

constexpr int GetShaderOutputCount(MaterialType type) {
  if (type == MaterialType::kMetallicRoughness) return kRoughnessOutput + 1;
  return type == MaterialType::kPhong ? kPhongExponent + 1 : kColorOutputCount;
}

inline constexpr int kMaxShaderOutputs = std::max(GetShaderOutputCount(MaterialType::kPhong),
                                                  GetShaderOutputCount(MaterialType::kBackground));

// Coefficients that replace a Phong material's diffuse one in the ambient term, and its specular
// one in the mirror term.
struct MaterialOverride {
  float ambient;
  float reflectance;
};

struct KernelTextureBinding {
  image::TextureView texture;
  image::TextureSampler sampler;
  int32_t uv_set = 0;
  Array<Array<float, 3>, 2> uv_transform{};  // Each row is dotted with (u, v, 1).
};

inline constexpr int32_t kNoTexture = -1;

// Indices into MaterialTables::texture_bindings.
struct MaterialTextures {
  int32_t base_color = kNoTexture;
  int32_t metallic_roughness = kNoTexture;
  int32_t normal = kNoTexture;
  int32_t emission = kNoTexture;
  int32_t transmission = kNoTexture;
  int32_t specular = kNoTexture;
  int32_t specular_color = kNoTexture;
  int32_t clearcoat = kNoTexture;
  int32_t clearcoat_roughness = kNoTexture;
  int32_t clearcoat_normal = kNoTexture;
};

enum class AlphaMode : uint8_t { kOpaque, kMask, kBlend };

// The inside of a mesh that refracts.
struct Volume {
  Array<float, 3> absorption{};  // per unit of length
  float ior = 1;
};

// The index of the Volume around everything else.
inline constexpr int32_t kVacuum = 0;
// Stands for whichever dielectric solid a ray is in.
inline constexpr int32_t kSolidVolume = 1;

// model::PbrMaterial describes the parameters. The first are in groups of four, for RecordGather.
struct KernelMaterial {
  // Bits of `features`, each of which says that the material needs more than its first group.
  static constexpr int32_t kEmissive = 1;
  static constexpr int32_t kSpecular = 2;
  static constexpr int32_t kTransmissiveOrCoated = 4;
  static constexpr int32_t kTextured = 8;
  static constexpr int32_t kUnlit = 16;

  Array<float, 3> base_color{};
  int32_t features = 0;

  float metallic = 0;
  float roughness = 0;
  float specular = 0;
  int32_t volume = kVacuum;  // kVacuum for a thin wall

  // The reflectance at normal incidence that the index of refraction gives, times the specular
  // color.
  Array<float, 3> dielectric_f0{};
  float normal_scale = 1;

  Array<float, 3> emission{};
  float clearcoat_normal_scale = 1;

  float transmission = 0;
  float ior = 1;
  float clearcoat = 0;
  float clearcoat_roughness = 0;

  float alpha = 1;
  float alpha_cutoff = 0;
  AlphaMode alpha_mode = AlphaMode::kOpaque;
  bool needs_uv = false;
  bool needs_tangents = false;
  uint8_t normal_uv_set = 0;
  MaterialTextures textures;
};

// The `glass` operator on a mesh.
struct KernelDielectric {
  float transmission;
  int32_t volume;
};

struct MaterialTables {
  ArrayView<KernelMaterial> materials;
  ArrayView<KernelTextureBinding> texture_bindings;
  // These two are indexed as in the Scene.
  ArrayView<Array<float, 3>> emissions;
  ArrayView<KernelDielectric> dielectrics;
  ArrayView<Volume> volumes;
  // Whether any surface, of a solid or a mesh, transmits light.
  bool has_transmission = false;

  // See bsdf/albedo_tables.h. Each is null if no material can need it.
  const float* reflection_albedos = nullptr;
  const float* dielectric_albedos = nullptr;
};

}  // namespace tessera::kernel
