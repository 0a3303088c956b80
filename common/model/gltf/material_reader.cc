#include "common/model/gltf/material_reader.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>
#include <string>
#include <utility>

#include "common/math/trigonometry.h"
#include "common/model/mesh_validation.h"

namespace tessera::model::gltf {
namespace {

constexpr double kUnbounded = kMaxCoordinate;

// Factors outside their range are common, and viewers clamp them.
float GetFactor(const JsonValue& value, double fallback, double low = 0, double high = 1) {
  return static_cast<float>(std::clamp(value.GetNumber(fallback), low, high));
}

template <size_t kSize>
Float3 ClampColor(const std::array<double, kSize>& color, double high = 1, double scale = 1) {
  const auto clamp = [&](int channel) { return std::clamp(color[channel] * scale, 0.0, high); };
  return math::ToFloats({clamp(0), clamp(1), clamp(2)});
}

AlphaMode GetAlphaMode(const JsonValue& value) {
  const std::string_view name = value.GetString("OPAQUE");
  if (name == "MASK") return AlphaMode::kMask;
  if (name == "BLEND") return AlphaMode::kBlend;
  if (name != "OPAQUE") value.RecordError("is not OPAQUE, MASK or BLEND");
  return AlphaMode::kOpaque;
}

WrapMode GetWrapMode(const JsonValue& value) {
  constexpr size_t kClampToEdge = 33071;
  constexpr size_t kMirroredRepeat = 33648;
  if (value.GetSize() == kClampToEdge) return WrapMode::kClamp;
  return value.GetSize() == kMirroredRepeat ? WrapMode::kMirror : WrapMode::kRepeat;
}

// The objects that hold the properties of one material.
struct MaterialObjects {
  explicit MaterialObjects(const JsonValue& material)
      : root(material),
        pbr(material["pbrMetallicRoughness"]),
        extensions(material["extensions"]),
        specular(extensions["KHR_materials_specular"]),
        transmission(extensions["KHR_materials_transmission"]),
        volume(extensions["KHR_materials_volume"]),
        clearcoat(extensions["KHR_materials_clearcoat"]) {}

  // The result is indexed by TextureSlot.
  std::array<JsonValue, kTextureSlotCount> GetTextureInfos() const {
    return {pbr["baseColorTexture"],
            pbr["metallicRoughnessTexture"],
            root["normalTexture"],
            root["emissiveTexture"],
            transmission["transmissionTexture"],
            specular["specularTexture"],
            specular["specularColorTexture"],
            clearcoat["clearcoatTexture"],
            clearcoat["clearcoatRoughnessTexture"],
            clearcoat["clearcoatNormalTexture"]};
  }

  JsonValue root;
  JsonValue pbr;
  JsonValue extensions;
  JsonValue specular;
  JsonValue transmission;
  JsonValue volume;
  JsonValue clearcoat;
};

PbrMaterial ReadFactors(const MaterialObjects& objects) {
  const auto& [root, pbr, extensions, specular, transmission, volume, clearcoat] = objects;
  const std::array<double, 4> base_color = pbr["baseColorFactor"].GetNumbers<4>({1, 1, 1, 1});
  const float emissive_strength = GetFactor(
      extensions["KHR_materials_emissive_strength"]["emissiveStrength"], 1, 0, kUnbounded);
  // An index of 0 stands for infinity.
  constexpr double kMaxIor = 1000;
  const JsonValue ior = extensions["KHR_materials_ior"]["ior"];
  const float attenuation_distance = GetFactor(volume["attenuationDistance"], 0, 0, kUnbounded);
  return {
      .name = std::string(root.exists() ? root["name"].GetString(root.path()) : "default"),
      .base_color = ClampColor(base_color),
      .metallic = GetFactor(pbr["metallicFactor"], 1),
      .roughness = GetFactor(pbr["roughnessFactor"], 1),
      .normal_scale = GetFactor(root["normalTexture"]["scale"], 1, -1e6, 1e6),
      .emission =
          ClampColor(root["emissiveFactor"].GetNumbers<3>({}), kUnbounded, emissive_strength),
      .is_unlit = extensions["KHR_materials_unlit"].exists(),
      .alpha = static_cast<float>(std::clamp(base_color[3], 0.0, 1.0)),
      .alpha_mode = GetAlphaMode(root["alphaMode"]),
      .alpha_cutoff = GetFactor(root["alphaCutoff"], 0.5, 0, 2),
      .ior = ior.GetNumber(1) == 0 ? float{kMaxIor} : GetFactor(ior, 1.5, 1, kMaxIor),
      .specular = GetFactor(specular["specularFactor"], 1),
      .specular_color = ClampColor(specular["specularColorFactor"].GetNumbers<3>({1, 1, 1}), 1e6),
      .transmission = GetFactor(transmission["transmissionFactor"], 0),
      .has_volume = volume["thicknessFactor"].GetNumber(0) > 0,
      .attenuation_color = ClampColor(volume["attenuationColor"].GetNumbers<3>({1, 1, 1})),
      .attenuation_distance =
          attenuation_distance > 0 ? attenuation_distance : std::numeric_limits<float>::infinity(),
      .clearcoat = GetFactor(clearcoat["clearcoatFactor"], 0),
      .clearcoat_roughness = GetFactor(clearcoat["clearcoatRoughnessFactor"], 0),
      .clearcoat_normal_scale =
          GetFactor(clearcoat["clearcoatNormalTexture"]["scale"], 1, -1e6, 1e6)};
}

// KHR_texture_transform is defined where v points down, so this conjugates it by v → 1 − v.
Array<Float3, 2> ReadUvTransform(const JsonValue& transform) {
  const auto get_pair = [&](const char* key, double fallback) {
    std::array<double, 2> pair = transform[key].GetNumbers<2>({fallback, fallback});
    for (double& value : pair) value = std::clamp(value, -1e9, 1e9);
    return pair;
  };
  const auto [offset_u, offset_v] = get_pair("offset", 0);
  const auto [scale_u, scale_v] = get_pair("scale", 1);
  const double degrees = GetFactor(transform["rotation"], 0, -1e6, 1e6) * (180 / std::numbers::pi);
  const double sine = math::SinDegrees(degrees);
  const double cosine = math::CosDegrees(degrees);
  return {math::ToFloats({scale_u * cosine, -scale_v * sine, offset_u + scale_v * sine}),
          math::ToFloats({scale_u * sine, scale_v * cosine, 1 - offset_v - scale_v * cosine})};
}

}  // namespace

absl::StatusOr<MaterialReference> MaterialReader::ReadMaterial(const JsonValue& index) {
  const auto [entry, is_new] = materials_.try_emplace(index.GetIndex(document_["materials"]));
  MaterialReference& reference = entry->second;
  if (!is_new) return reference;

  const MaterialObjects objects(index.Dereference(document_["materials"]));
  PbrMaterial material = ReadFactors(objects);
  ModelBuilder::ImagesBySlot images;
  const std::array<JsonValue, kTextureSlotCount> texture_infos = objects.GetTextureInfos();
  for (int slot_index = 0; slot_index < kTextureSlotCount; ++slot_index) {
    const JsonValue& info = texture_infos[slot_index];
    if (!info.exists()) continue;
    const JsonValue texture = info["index"].Require().Dereference(document_["textures"]);
    const JsonValue transform = info["extensions"]["KHR_texture_transform"];
    const size_t uv_set = transform["texCoord"].GetSize(info["texCoord"].GetSize());
    if (reference.second_uv_set == 0) reference.second_uv_set = uv_set;
    if (uv_set != 0 && uv_set != reference.second_uv_set) {
      document_.builder().AddWarning(fmt::format(
          "{} is skipped: a material may read TEXCOORD_0 and one other set", info.path()));
      continue;
    }
    ASSIGN_OR_RETURN(const std::optional<uint32_t> image_index, ReadImage(texture));
    if (!image_index) continue;

    constexpr size_t kNearest = 9728;
    const JsonValue sampler = texture["sampler"].Dereference(document_["samplers"]);
    const auto slot = static_cast<TextureSlot>(slot_index);
    images[slot] = *image_index;
    reference.has_normal_map |= IsNormalSlot(slot);
    material.GetTexture(slot) = {.uv_set = uv_set == 0 ? 0U : 1U,
                                 .uv_transform = ReadUvTransform(transform),
                                 .wrap_u = GetWrapMode(sampler["wrapS"]),
                                 .wrap_v = GetWrapMode(sampler["wrapT"]),
                                 .is_nearest = sampler["magFilter"].GetSize() == kNearest};
  }
  RETURN_IF_ERROR(document_.status());
  reference.index = document_.builder().AddMaterial(std::move(material), std::move(images));
  return reference;
}

absl::StatusOr<std::optional<uint32_t>> MaterialReader::ReadImage(const JsonValue& texture) {
  ModelBuilder& builder = document_.builder();
  const std::optional<uint32_t> index = texture["source"].GetIndex(document_["images"]);
  if (!index) {
    builder.AddWarning(fmt::format("{} is skipped, since it has no source", texture.path()));
    return std::nullopt;
  }
  const auto [entry, is_new] = image_indices_.try_emplace(*index);
  if (!is_new) return entry->second;

  const JsonValue image = document_["images"][*index];
  const JsonValue uri = image["uri"];
  const bool is_file = uri.exists() && !IsDataUri(uri.GetString());
  const std::string label(is_file ? uri.GetString() : image.path());
  std::string contents;
  if (uri.exists()) {
    const absl::StatusOr<InputFile> file = ReadUri(uri, builder.read_file());
    if (absl::IsNotFound(file.status())) {
      builder.AddWarning(fmt::format("cannot find the texture \"{}\"", label));
      return std::nullopt;
    }
    RETURN_IF_ERROR(file.status());
    contents = *file->contents;
  } else {
    ASSIGN_OR_RETURN(contents, document_.GetBufferView(image["bufferView"]));
  }
  if (builder.CheckImageFormat(label, contents)) {
    ASSIGN_OR_RETURN(entry->second, builder.AddImage(label, std::move(contents)));
  }
  return entry->second;
}

}  // namespace tessera::model::gltf
