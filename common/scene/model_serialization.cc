#include "common/scene/model_serialization.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "common/model/deformation.h"

namespace tessera::scene {
namespace {

using Message = proto::PosedModel;

constexpr int kFieldsPerInstance = 5;

// Returns the addresses of the finite numbers of a PbrMaterial, in their serialized order.
template <typename Material>
auto ListFactors(Material& material) {
  std::vector factors = {&material.metallic,
                         &material.roughness,
                         &material.normal_scale,
                         &material.alpha,
                         &material.alpha_cutoff,
                         &material.ior,
                         &material.specular,
                         &material.transmission,
                         &material.clearcoat,
                         &material.clearcoat_roughness,
                         &material.clearcoat_normal_scale};
  for (auto* const color : {&material.base_color, &material.emission, &material.specular_color,
                            &material.attenuation_color}) {
    for (auto& channel : *color) factors.push_back(&channel);
  }
  return factors;
}

bool AreFinite(const google::protobuf::RepeatedField<float>& numbers) {
  return std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); });
}

void EncodeMaterial(const model::PbrMaterial& material, Message::Material& message) {
  message.set_name(material.name);
  for (const float* const factor : ListFactors(material)) message.add_factors(*factor);
  message.set_attenuation_distance(material.attenuation_distance);
  message.set_alpha_mode(static_cast<uint32_t>(material.alpha_mode));
  message.set_is_unlit(material.is_unlit);
  message.set_has_volume(material.has_volume);
  for (int slot = 0; slot < model::kTextureSlotCount; ++slot) {
    const model::TextureBinding& binding = material.textures[slot];
    if (binding.texture == nullptr) continue;
    Message::TextureBinding& texture = *message.add_textures();
    texture.set_slot(slot);
    texture.set_texture_digest(binding.texture->digest);
    texture.set_uv_set(binding.uv_set);
    for (const model::Float3& row : binding.uv_transform) {
      texture.mutable_uv_transform()->Add(row.begin(), row.end());
    }
    texture.set_wrap_u(static_cast<uint32_t>(binding.wrap_u));
    texture.set_wrap_v(static_cast<uint32_t>(binding.wrap_v));
    texture.set_is_nearest(binding.is_nearest);
  }
}

bool DecodeTextureBinding(const Message::TextureBinding& message, const TexturesByDigest& textures,
                          model::PbrMaterial& material) {
  const auto& elements = message.uv_transform();
  if (message.slot() >= model::kTextureSlotCount || message.uv_set() >= model::kMaxUvSets ||
      elements.size() != 6 || !AreFinite(elements) ||
      std::max(message.wrap_u(), message.wrap_v()) >
          static_cast<uint32_t>(model::WrapMode::kMirror)) {
    return false;
  }
  model::TextureBinding& binding =
      material.GetTexture(static_cast<model::TextureSlot>(message.slot()));
  binding.texture = FindAsset(textures, message.texture_digest());
  binding.uv_set = message.uv_set();
  for (int i = 0; i < elements.size(); ++i) binding.uv_transform[i / 3][i % 3] = elements[i];
  binding.wrap_u = static_cast<model::WrapMode>(message.wrap_u());
  binding.wrap_v = static_cast<model::WrapMode>(message.wrap_v());
  binding.is_nearest = message.is_nearest();
  return binding.texture != nullptr;
}

bool DecodeMaterial(const Message::Material& message, const TexturesByDigest& textures,
                    model::PbrMaterial& material) {
  const std::vector<float*> factors = ListFactors(material);
  if (message.factors_size() != std::ssize(factors) || !AreFinite(message.factors()) ||
      std::isnan(message.attenuation_distance()) ||
      message.alpha_mode() > static_cast<uint32_t>(model::AlphaMode::kBlend)) {
    return false;
  }
  material.name = message.name();
  for (int i = 0; i < message.factors_size(); ++i) *factors[i] = message.factors(i);
  material.attenuation_distance = message.attenuation_distance();
  material.alpha_mode = static_cast<model::AlphaMode>(message.alpha_mode());
  material.is_unlit = message.is_unlit();
  material.has_volume = message.has_volume();
  return std::ranges::all_of(message.textures(), [&](const Message::TextureBinding& binding) {
    return DecodeTextureBinding(binding, textures, material);
  });
}

// The other members of `model` must be complete.
bool DecodeInstances(const Message& message, model::PosedModel& model) {
  const std::vector<math::Affine> transforms = DecodeTransforms(message.instance_transforms());
  if (message.instances_size() != kFieldsPerInstance * std::ssize(transforms)) return false;
  // Validation reads every vertex, so it is done once for each pair of a mesh and a deformation.
  std::set<std::pair<uint32_t, uint32_t>> validated_pairs;
  const uint32_t* fields = message.instances().data();
  for (const math::Affine& transform : transforms) {
    model::MeshInstance instance = {transform, fields[0],    fields[1],
                                    fields[2], std::nullopt, fields[4] != 0};
    if (instance.mesh_index >= model.meshes.size() ||
        instance.material_index >= model.materials.size() ||
        instance.node_name_index >= model.node_names.size() ||
        fields[3] > model.deformations.size()) {
      return false;
    }
    if (fields[3] != 0) instance.deformation_index = fields[3] - 1;
    if (instance.deformation_index && validated_pairs.emplace(fields[0], fields[3]).second &&
        !model::ValidateDeformation(*model.meshes[instance.mesh_index],
                                    model.deformations[*instance.deformation_index])
             .ok()) {
      return false;
    }
    model.instances.push_back(instance);
    fields += kFieldsPerInstance;
  }
  return true;
}

}  // namespace

void EncodeModel(const model::PosedModel& model, proto::PosedModel& message) {
  for (const auto& mesh : model.meshes) message.add_mesh_digests(mesh->digest);
  for (const model::PbrMaterial& material : model.materials) {
    EncodeMaterial(material, *message.add_materials());
  }
  for (const std::string& name : model.node_names) message.add_node_names(name);
  for (const auto& [morph_weights, joint_transforms] : model.deformations) {
    Message::Deformation& deformation = *message.add_deformations();
    deformation.mutable_morph_weights()->Add(morph_weights.begin(), morph_weights.end());
    for (const math::Affine& transform : joint_transforms) {
      EncodeTransform(transform, *deformation.mutable_joint_transforms());
    }
  }
  for (const model::MeshInstance& instance : model.instances) {
    const std::array<uint32_t, kFieldsPerInstance> fields = {
        instance.mesh_index, instance.material_index, instance.node_name_index,
        instance.deformation_index ? *instance.deformation_index + 1 : 0,
        instance.is_animated ? 1U : 0U};
    message.mutable_instances()->Add(fields.begin(), fields.end());
    EncodeTransform(instance.model_from_mesh, *message.mutable_instance_transforms());
  }
}

bool DecodeModel(const proto::PosedModel& message, const TexturesByDigest& textures,
                 const MeshesByDigest& meshes, model::PosedModel& model) {
  for (const std::string& digest : message.mesh_digests()) {
    if (model.meshes.emplace_back(FindAsset(meshes, digest)) == nullptr) return false;
  }
  for (const Message::Material& material : message.materials()) {
    if (!DecodeMaterial(material, textures, model.materials.emplace_back())) return false;
  }
  model.node_names.assign(message.node_names().begin(), message.node_names().end());
  for (const Message::Deformation& deformation : message.deformations()) {
    model.deformations.push_back(
        {{deformation.morph_weights().begin(), deformation.morph_weights().end()},
         DecodeTransforms(deformation.joint_transforms())});
  }
  return DecodeInstances(message, model);
}

std::vector<math::Affine> DecodeTransforms(
    const google::protobuf::RepeatedField<double>& elements) {
  std::vector<math::Affine> transforms;
  transforms.reserve(elements.size() / math::Affine::kElementCount);
  for (std::span<const double> rest(elements.data(), elements.size());
       rest.size() >= math::Affine::kElementCount;
       rest = rest.subspan(math::Affine::kElementCount)) {
    transforms.push_back(math::Affine::FromElements(rest));
  }
  return transforms;
}

void EncodeTransform(const math::Affine& transform,
                     google::protobuf::RepeatedField<double>& elements) {
  const auto values = transform.ToElements();
  elements.Add(values.begin(), values.end());
}

}  // namespace tessera::scene
