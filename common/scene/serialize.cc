#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "common/base/sha256.h"
#include "common/gml/vm/operators.h"
#include "common/scene/model_serialization.h"
#include "common/scene/serialization.h"
#include "proto/scene.pb.h"

namespace tessera::scene {
namespace {

using gml::ValueType;

void EncodeVector(math::Vector3 vector, proto::Vector& message) {
  message.set_x(vector.x);
  message.set_y(vector.y);
  message.set_z(vector.z);
}

// Passes a scene to `sink` in chunks, so that a large scene is never in memory twice. Concatenated
// protobuf messages parse as one message whose repeated fields are joined.
class SceneEncoder {
 public:
  SceneEncoder(const Scene& scene, absl::FunctionRef<void(const std::string&)> sink)
      : scene_(scene), sink_(sink) {}

  void EncodeScene() {
    AddHeader();
    AddItems(scene_.lights);
    AddItems(scene_.csg_nodes);
    AddItems(scene_.transforms);
    AddItems(material_parameters_);
    AddItems(scene_.shaders.functions);
    AddItems(scene_.shaders.heap_objects);
    AddItems(scene_.shaders.closures);
    AddItems(scene_.emissions);
    AddItems(scene_.labels);
    AddItems(scene_.models);
    AddItems(scene_.id_offsets);
    FlushChunk();
  }

 private:
  using ParameterPair = std::array<double, 2>;

  template <typename Item>
  void AddItems(const std::vector<Item>& items) {
    constexpr size_t kItemsPerChunk = 4096;
    for (size_t i = 0; i < items.size(); ++i) {
      AddItem(items[i]);
      if (i % kItemsPerChunk == kItemsPerChunk - 1) FlushChunk();
    }
  }

  void FlushChunk() {
    chunk_.SerializeToString(&chunk_bytes_);
    sink_(chunk_bytes_);
    chunk_.Clear();
  }

  void AddHeader() {
    chunk_.set_width(scene_.options.width);
    chunk_.set_height(scene_.options.height);
    chunk_.set_fov_degrees(scene_.camera.fov_degrees);
    chunk_.set_max_depth(scene_.options.max_depth);
    // Adding 0 converts -0 to 0, so that an explicit default camera equals the implicit one.
    for (const double element : scene_.camera.camera_from_world.ToElements()) {
      chunk_.add_camera_from_world(element + 0.0);
    }
    EncodeVector(scene_.ambient, *chunk_.mutable_ambient());
    chunk_.set_needs_uv(scene_.needs_uv);
    chunk_.set_integrator(static_cast<uint32_t>(scene_.integrator));
    if (scene_.camera.lens_radius > 0) {
      chunk_.set_lens_radius(scene_.camera.lens_radius);
      chunk_.set_focus_distance(scene_.camera.focus_distance);
    }
    chunk_.set_orthographic_height(scene_.camera.orthographic_height);
    if (scene_.environment) {
      proto::Environment& environment = *chunk_.mutable_environment();
      environment.set_texture_digest(scene_.environment->texture->digest);
      environment.set_rotation_degrees(scene_.environment->rotation_degrees);
      environment.set_strength(scene_.environment->strength);
    }
    if (scene_.background_shader) chunk_.set_background_shader(*scene_.background_shader);
    for (const auto& texture : scene_.textures) {
      index_by_address_.emplace(std::bit_cast<int64_t>(texture.get()),
                                chunk_.texture_digests_size());
      chunk_.add_texture_digests(texture->digest);
    }
  }

  void AddItem(const Light& light) {
    proto::Light& message = *chunk_.add_lights();
    message.set_type(static_cast<uint32_t>(light.type));
    EncodeVector(light.color, *message.mutable_color());
    EncodeVector(light.position, *message.mutable_position());
    EncodeVector(light.direction, *message.mutable_direction());
    message.set_cutoff_degrees(light.cutoff_degrees);
    message.set_spot_exponent(light.spot_exponent);
    message.set_is_physical(light.is_physical);
    message.set_inner_cone_degrees(light.inner_cone_degrees);
  }

  void AddItem(const CsgNode& node) {
    chunk_.add_csg_nodes(static_cast<uint32_t>(node.type));
    chunk_.add_csg_nodes(node.first_operand);
    chunk_.add_csg_nodes(EncodeSecondOperand(node));
  }

  void AddItem(const math::Affine& transform) {
    EncodeTransform(transform, *chunk_.mutable_transforms());
  }

  void AddItem(const math::Vector3& emission) { EncodeVector(emission, *chunk_.add_emissions()); }

  void AddItem(const std::string& label) { chunk_.add_labels(label); }

  void AddItem(const std::shared_ptr<const model::PosedModel>& model) {
    EncodeModel(*model, *chunk_.add_models());
  }

  void AddItem(const std::array<uint32_t, 2>& id_offsets) {
    chunk_.mutable_id_offsets()->Add(id_offsets.begin(), id_offsets.end());
  }

  void AddItem(const ParameterPair& parameters) {
    chunk_.mutable_material_parameters()->Add(parameters.begin(), parameters.end());
  }

  void AddItem(const gml::Function& function) {
    proto::Function& message = *chunk_.add_functions();
    for (const auto& [opcode, source_offset, operand] : function.code) {
      message.mutable_opcodes()->push_back(static_cast<char>(opcode));
      const int64_t bits = opcode <= gml::Opcode::kTexture
                               ? EncodeValue({gml::GetLiteralType(opcode), operand})
                               : operand;
      message.add_operands(opcode == gml::Opcode::kUnbound ? 0 : bits);
    }
    for (const auto& [is_captured, index] : function.captures) {
      message.add_captures(2 * index + (is_captured ? 1 : 0));
    }
    message.set_slot_count(function.slot_count);
  }

  void AddItem(const gml::Value& value) {
    const gml::HeapObject& object = value.object();
    proto::HeapObjects& message = *chunk_.mutable_heap_objects();
    message.add_types(static_cast<uint32_t>(value.type()));
    message.add_tags(object.tag());
    message.add_value_counts(object.values().size());
    message.mutable_reals()->Add(object.reals().begin(), object.reals().end());
    for (const gml::Value& element : object.values()) {
      message.add_value_types(static_cast<uint32_t>(element.type()));
      message.add_value_bits(EncodeValue(element));
    }
    ++encoded_object_count_;
  }

  void AddItem(const ShaderSet::Closure& closure) {
    chunk_.add_shaders(closure.object_index);
    chunk_.add_shaders(static_cast<uint32_t>(closure.kind));
  }

  // The message stores dielectrics and finishes in one array, in the order of their nodes.
  uint32_t EncodeSecondOperand(const CsgNode& node) {
    if (node.type == CsgNodeType::kGlass) {
      const Dielectric& dielectric = scene_.dielectrics[node.second_operand];
      material_parameters_.push_back({dielectric.transmission, dielectric.ior});
    } else if (node.type == CsgNodeType::kFinish) {
      const Finish& finish = scene_.finishes[node.second_operand];
      material_parameters_.push_back({finish.ambient, finish.reflectance});
    } else {
      return IsPrimitive(node.type) || node.type == CsgNodeType::kModel ? 0 : node.second_operand;
    }
    return material_parameters_.size() - 1;
  }

  // Returns the bits of `value`, with an index in place of an address. A string's symbol becomes 0,
  // because only diagnostics read it and any edit to the program renumbers it.
  int64_t EncodeValue(const gml::Value& value) {
    if (value.type() == ValueType::kTexture) return index_by_address_.at(value.bits());
    if (value.type() == ValueType::kString) return 0;
    if (!gml::IsHeapType(value.type())) return value.bits();
    // Most objects are referenced once, by an object that follows closely. A short linear search
    // keeps them out of the map.
    constexpr size_t kMaxSearchDistance = 8;
    const std::vector<gml::Value>& objects = scene_.shaders.heap_objects;
    for (size_t distance = 1; distance <= std::min(kMaxSearchDistance, encoded_object_count_);
         ++distance) {
      const size_t index = encoded_object_count_ - distance;
      if (objects[index].bits() == value.bits()) return static_cast<int64_t>(index);
    }
    for (; !index_by_address_.contains(value.bits()); ++mapped_object_count_) {
      index_by_address_.emplace(objects[mapped_object_count_].bits(), mapped_object_count_);
    }
    return index_by_address_.at(value.bits());
  }

  const Scene& scene_;
  absl::FunctionRef<void(const std::string&)> sink_;
  proto::Scene chunk_;
  std::string chunk_bytes_;
  std::vector<ParameterPair> material_parameters_;
  // Contains all textures and the first `mapped_object_count_` heap objects.
  absl::flat_hash_map<int64_t, uint32_t> index_by_address_;
  size_t mapped_object_count_ = 0;
  size_t encoded_object_count_ = 0;
};

// Passes `scene` to `sink` in chunks, followed by one chunk for each of its later shutter steps.
void EncodeAllSteps(const Scene& scene, absl::FunctionRef<void(const std::string&)> sink) {
  SceneEncoder(scene, sink).EncodeScene();
  absl::flat_hash_map<const Scene*, uint32_t> scene_indices;
  for (const auto& step : scene.shutter_steps) {
    proto::Scene chunk;
    const auto [entry, is_new] = scene_indices.try_emplace(step.get(), scene_indices.size());
    chunk.add_shutter_steps(entry->second);
    if (is_new) {
      std::string& bytes = *chunk.add_shutter_scenes();
      SceneEncoder(*step, [&](const std::string& part) { bytes += part; }).EncodeScene();
    }
    sink(chunk.SerializeAsString());
  }
}

void AddAssets(const model::PosedModel& model, SceneAssets& assets) {
  for (const auto& mesh : model.meshes) assets.meshes.emplace(mesh->digest, mesh);
  for (const model::PbrMaterial& material : model.materials) {
    for (const model::TextureBinding& binding : material.textures) {
      if (binding.texture) assets.textures.emplace(binding.texture->digest, binding.texture);
    }
  }
}

}  // namespace

SceneAssets CollectAssets(const Scene& scene) {
  SceneAssets assets;
  for (size_t step_index = 0; step_index < GetShutterStepCount(scene); ++step_index) {
    const Scene& step = GetShutterStep(scene, step_index);
    for (const auto& texture : step.textures) assets.textures.emplace(texture->digest, texture);
    if (step.environment) {
      assets.textures.emplace(step.environment->texture->digest, step.environment->texture);
    }
    for (const auto& model : step.models) AddAssets(*model, assets);
  }
  return assets;
}

std::string SerializeScene(const Scene& scene) {
  std::string bytes;
  EncodeAllSteps(scene, [&](const std::string& chunk) { bytes += chunk; });
  return bytes;
}

absl::StatusOr<SceneDigest> ComputeSceneDigest(const Scene& scene) {
  Sha256Hasher hasher;
  size_t size_bytes = 0;
  EncodeAllSteps(scene, [&](const std::string& chunk) {
    hasher.Update(chunk);
    size_bytes += chunk.size();
  });
  if (size_bytes > std::numeric_limits<int>::max()) {
    return ResourceExhaustedError("the scene exceeds the limit of 2 GiB");
  }
  return SceneDigest{hasher.Finish(), size_bytes};
}

}  // namespace tessera::scene
