// glTF's metallic-roughness material with its extensions, to which every model format is converted.
// Each parameter is its factor times its texture, in the channels that glTF specifies.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>

#include "common/image/texture_view.h"
#include "common/model/triangle_mesh.h"

namespace tessera::image {
struct Texture;
}

namespace tessera::model {

using image::WrapMode;

// The values of these enumerations are serialized.
enum class AlphaMode : uint8_t { kOpaque, kMask, kBlend };
enum class TextureSlot : uint8_t {
  kBaseColor,          // RGB, and alpha
  kMetallicRoughness,  // roughness in G, and metallic in B
  kNormal,
  kEmission,
  kTransmission,  // R
  kSpecular,      // alpha
  kSpecularColor,
  kClearcoat,           // R
  kClearcoatRoughness,  // G
  kClearcoatNormal,
};
inline constexpr int kTextureSlotCount = static_cast<int>(TextureSlot::kClearcoatNormal) + 1;

struct TextureBinding {
  // Null if the slot has none. It is the variant that decodes the slot's color space.
  std::shared_ptr<const image::Texture> texture;
  uint32_t uv_set = 0;
  // Two rows, each of which is dotted with (u, v, 1). In the result, v points up.
  Array<Float3, 2> uv_transform = {{{1, 0, 0}, {0, 1, 0}}};
  WrapMode wrap_u = WrapMode::kRepeat;
  WrapMode wrap_v = WrapMode::kRepeat;
  bool is_nearest = false;  // otherwise bilinear
};

struct PbrMaterial {
  TextureBinding& GetTexture(TextureSlot slot) { return textures[static_cast<int>(slot)]; }
  const TextureBinding& GetTexture(TextureSlot slot) const {
    return textures[static_cast<int>(slot)];
  }

  std::string name;

  Float3 base_color = {1, 1, 1};
  float metallic = 1;
  float roughness = 1;
  float normal_scale = 1;
  Float3 emission = {0, 0, 0};  // radiance, which includes the emissive strength
  bool is_unlit = false;

  float alpha = 1;
  AlphaMode alpha_mode = AlphaMode::kOpaque;
  float alpha_cutoff = 0.5F;

  float ior = 1.5F;
  float specular = 1;
  Float3 specular_color = {1, 1, 1};

  float transmission = 0;
  // Whether the mesh bounds a volume, which refracts and absorbs. Otherwise it is a thin wall.
  bool has_volume = false;
  // The transmittance over `attenuation_distance`, which is in the model's units.
  Float3 attenuation_color = {1, 1, 1};
  float attenuation_distance = std::numeric_limits<float>::infinity();

  float clearcoat = 0;
  float clearcoat_roughness = 0;
  float clearcoat_normal_scale = 1;

  Array<TextureBinding, kTextureSlotCount> textures;
};

}  // namespace tessera::model
