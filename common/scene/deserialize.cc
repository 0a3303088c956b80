#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/gml/vm/verifier.h"
#include "common/scene/model_serialization.h"
#include "common/scene/serialization.h"
#include "proto/scene.pb.h"

namespace tessera::scene {
namespace {

using gml::Value;
using gml::ValueType;

// The Decode functions append to their last argument, and return false if the message is malformed.

math::Vector3 ToVector(const proto::Vector& message) {
  return {message.x(), message.y(), message.z()};
}

bool DecodeLight(const proto::Light& message, Scene& scene) {
  scene.lights.push_back({static_cast<LightType>(message.type()), ToVector(message.color()),
                          ToVector(message.position()), ToVector(message.direction()),
                          message.cutoff_degrees(), message.spot_exponent(), message.is_physical(),
                          message.inner_cone_degrees()});
  return message.type() <= static_cast<uint32_t>(LightType::kSpot);
}

// Replaces the texture index in `bits` by the texture's address. Returns false if it is out of
// range.
bool LinkTexture(const Scene& scene, int64_t& bits) {
  if (static_cast<uint64_t>(bits) >= scene.textures.size()) return false;
  bits = std::bit_cast<int64_t>(scene.textures[bits].get());
  return true;
}

bool DecodeFunction(const proto::Function& message, Scene& scene) {
  if (std::ssize(message.opcodes()) != message.operands_size()) return false;
  gml::Function& function = scene.shaders.functions.emplace_back();
  for (int i = 0; i < message.operands_size(); ++i) {
    gml::Instruction instruction = {.opcode = static_cast<gml::Opcode>(message.opcodes()[i]),
                                    .operand = message.operands(i)};
    if (instruction.opcode == gml::Opcode::kTexture && !LinkTexture(scene, instruction.operand)) {
      return false;
    }
    function.code.push_back(instruction);
  }
  for (const uint32_t capture : message.captures()) {
    function.captures.push_back({capture % 2 == 1, capture / 2});
  }
  function.slot_count = message.slot_count();
  return true;
}

// Returns whether `tag` and `value_count` are what the interpreter assumes for an object of `type`.
bool IsValidHeapObject(ValueType type, uint32_t tag, size_t value_count,
                       const gml::FunctionTable& functions) {
  if (type == ValueType::kClosure) {
    return tag < functions.size() && value_count == functions[tag].captures.size();
  }
  return gml::IsHeapType(type) && type <= ValueType::kLight && tag == 0 &&
         (type == ValueType::kArray || value_count == 0);
}

bool DecodeValue(ValueType type, int64_t bits, const Scene& scene, std::vector<Value>& values) {
  if (type == ValueType::kTexture && !LinkTexture(scene, bits)) return false;
  if (!gml::IsHeapType(type)) {
    values.push_back(type == ValueType::kBoolean ? Value::FromBoolean(bits != 0)
                                                 : Value(type, bits));
    return true;
  }
  if (static_cast<uint64_t>(bits) >= scene.shaders.heap_objects.size()) return false;
  values.push_back(scene.shaders.heap_objects[bits]);
  return true;
}

bool DecodeHeapObjects(const proto::HeapObjects& message, Scene& scene) {
  if (message.types_size() != message.tags_size() ||
      message.value_counts_size() != message.tags_size() ||
      message.value_types_size() != message.value_bits_size()) {
    return false;
  }
  ShaderSet& shaders = scene.shaders;
  std::span<const double> reals(message.reals().data(), message.reals_size());
  std::vector<Value> values;
  int value_index = 0;
  for (int i = 0; i < message.tags_size(); ++i) {
    const auto type = static_cast<ValueType>(message.types()[i]);
    const size_t real_count = type == ValueType::kPoint ? 3 : 0;
    if (!IsValidHeapObject(type, message.tags(i), message.value_counts(i), shaders.functions) ||
        real_count > reals.size()) {
      return false;
    }
    for (values.clear(); values.size() < message.value_counts(i); ++value_index) {
      if (value_index == message.value_bits_size() ||
          !DecodeValue(static_cast<ValueType>(message.value_types()[value_index]),
                       message.value_bits(value_index), scene, values)) {
        return false;
      }
    }
    shaders.heap_objects.push_back(Value::Allocate(type, message.tags(i), values,
                                                   reals.first(real_count), shaders.arena.get()));
    reals = reals.subspan(real_count);
  }
  return true;
}

// A shader's kind determines its number of outputs, so it must match the shader's use.
bool IsShaderOfKind(const Scene& scene, uint32_t shader_index, gml::ShaderKind kind) {
  return shader_index < scene.shaders.size() && scene.shaders.closures[shader_index].kind == kind;
}

bool DecodeShaders(const proto::Scene& message, Scene& scene) {
  ShaderSet& shaders = scene.shaders;
  const auto decode_function = [&](const proto::Function& function) {
    return DecodeFunction(function, scene);
  };
  const auto is_valid = [&](const ShaderSet::Closure& closure) {
    return closure.object_index < shaders.heap_objects.size() &&
           shaders.heap_objects[closure.object_index].type() == ValueType::kClosure &&
           closure.kind <= gml::ShaderKind::kMaterial;
  };
  for (int i = 1; i < message.shaders_size(); i += 2) {
    shaders.closures.push_back(
        {message.shaders(i - 1), static_cast<gml::ShaderKind>(message.shaders(i))});
  }
  if (message.has_background_shader()) scene.background_shader = message.background_shader();
  return std::ranges::all_of(message.functions(), decode_function) &&
         gml::VerifyBytecode(shaders.functions) &&
         DecodeHeapObjects(message.heap_objects(), scene) &&
         std::ranges::all_of(shaders.closures, is_valid) &&
         (!scene.background_shader ||
          IsShaderOfKind(scene, *scene.background_shader, gml::ShaderKind::kBackground));
}

// Appends the parameter pair that `index` refers to in `message`, and updates `index` to match.
template <typename Material>
bool DecodeMaterial(const proto::Scene& message, uint32_t& index,
                    std::vector<Material>& materials) {
  if (std::cmp_greater_equal(index, message.material_parameters_size() / 2)) return false;
  const int offset = 2 * static_cast<int>(index);
  index = materials.size();
  materials.push_back(
      {message.material_parameters(offset), message.material_parameters(offset + 1)});
  return true;
}

// Validates the operands of `node`, which is to follow the nodes in `scene`, and decodes its
// material.
bool DecodeOperands(const proto::Scene& message, CsgNode& node, Scene& scene) {
  for (const uint32_t child : GetChildren(node)) {
    if (child >= scene.csg_nodes.size()) return false;
  }
  if (IsPrimitive(node.type)) {
    return IsShaderOfKind(scene, node.first_operand, gml::ShaderKind::kSurface);
  }
  switch (node.type) {
    case CsgNodeType::kTransformed:
      // The limits do not count transforms, so a chain of them must have been composed.
      return node.second_operand < scene.transforms.size() &&
             scene.csg_nodes[node.first_operand].type != CsgNodeType::kTransformed;
    case CsgNodeType::kGlass:
      return DecodeMaterial(message, node.second_operand, scene.dielectrics);
    case CsgNodeType::kFinish:
      return DecodeMaterial(message, node.second_operand, scene.finishes);
    case CsgNodeType::kPaint:
      return IsShaderOfKind(scene, node.second_operand, gml::ShaderKind::kPaint);
    case CsgNodeType::kMaterial:
      return IsShaderOfKind(scene, node.second_operand, gml::ShaderKind::kMaterial);
    case CsgNodeType::kEmission:
      return node.second_operand < scene.emissions.size();
    case CsgNodeType::kLabel:
      return node.second_operand < scene.labels.size();
    case CsgNodeType::kModel:
      return node.first_operand < scene.models.size();
    case CsgNodeType::kMesh:
      return node.first_operand < scene.models.size() &&
             scene.models[node.first_operand]->instances.size() == 1 &&
             IsShaderOfKind(scene, node.second_operand, gml::ShaderKind::kSurface);
    default:
      return node.type == CsgNodeType::kEmpty || IsBooleanOperation(node.type);
  }
}

bool DecodeCsgNodes(const proto::Scene& message, Scene& scene) {
  scene.transforms = DecodeTransforms(message.transforms());
  std::vector<bool> has_triangles;
  for (int i = 2; i < message.csg_nodes_size(); i += 3) {
    CsgNode node = {message.csg_nodes(i - 1),
                    {message.csg_nodes(i)},
                    static_cast<CsgNodeType>(message.csg_nodes(i - 2))};
    if (!DecodeOperands(message, node, scene)) return false;
    has_triangles.push_back(IsTriangleGeometry(node.type) ||
                            std::ranges::any_of(GetChildren(node), [&](uint32_t child) -> bool {
                              return has_triangles[child];
                            }));
    if (has_triangles.back() && IsBooleanOperation(node.type) && node.type != CsgNodeType::kUnion) {
      return false;
    }
    scene.csg_nodes.push_back(node);
  }
  for (int i = 1; i < message.id_offsets_size(); i += 2) {
    scene.id_offsets.push_back({message.id_offsets(i - 1), message.id_offsets(i)});
  }
  return !scene.csg_nodes.empty() &&
         (scene.id_offsets.empty() || scene.id_offsets.size() == scene.csg_nodes.size());
}

bool IsFiniteAndNotNegative(double value) { return std::isfinite(value) && value >= 0; }

bool DecodeCamera(const proto::Scene& message, Camera& camera) {
  const std::vector<math::Affine> transforms = DecodeTransforms(message.camera_from_world());
  if (transforms.size() != 1) return false;
  camera = {transforms[0], message.fov_degrees(), message.lens_radius(),
            message.has_focus_distance() ? message.focus_distance() : 1,
            message.orthographic_height()};
  return camera.focus_distance != 0 &&
         std::ranges::all_of(
             std::array{camera.lens_radius, camera.focus_distance, camera.orthographic_height},
             IsFiniteAndNotNegative);
}

bool DecodeEmitters(const proto::Scene& message, const TexturesByDigest& textures, Scene& scene) {
  for (const proto::Light& light : message.lights()) {
    if (!DecodeLight(light, scene)) return false;
  }
  for (const proto::Vector& emission : message.emissions()) {
    const std::array channels = {emission.x(), emission.y(), emission.z()};
    if (!std::ranges::all_of(channels, IsFiniteAndNotNegative)) return false;
    scene.emissions.push_back(ToVector(emission));
  }
  if (!message.has_environment()) return true;
  const proto::Environment& environment = message.environment();
  scene.environment = {FindAsset(textures, environment.texture_digest()),
                       environment.rotation_degrees(), environment.strength()};
  return scene.environment->texture != nullptr && !message.has_background_shader() &&
         std::isfinite(environment.rotation_degrees()) &&
         IsFiniteAndNotNegative(environment.strength());
}

absl::Status MakeMalformedError() { return DataLossError("the scene is malformed"); }

// Decodes all of `message` except its shutter steps.
absl::StatusOr<Scene> DecodeScene(const proto::Scene& message, const TexturesByDigest& textures,
                                  const MeshesByDigest& meshes) {
  Scene scene = {.options = {message.width(), message.height(), message.max_depth()},
                 .needs_uv = message.needs_uv(),
                 .integrator = static_cast<IntegratorType>(message.integrator()),
                 .ambient = ToVector(message.ambient()),
                 .labels = {message.labels().begin(), message.labels().end()}};
  const auto find_texture = [&](const std::string& digest) {
    return scene.textures.emplace_back(FindAsset(textures, digest)) != nullptr;
  };
  const auto decode_model = [&](const proto::PosedModel& model_message) {
    const auto model = std::make_shared<model::PosedModel>();
    scene.models.push_back(model);
    return DecodeModel(model_message, textures, meshes, *model);
  };
  if (message.integrator() > static_cast<uint32_t>(IntegratorType::kPath) ||
      !DecodeCamera(message, scene.camera) || !DecodeEmitters(message, textures, scene) ||
      !std::ranges::all_of(message.texture_digests(), find_texture) ||
      !std::ranges::all_of(message.models(), decode_model) || !DecodeShaders(message, scene) ||
      !DecodeCsgNodes(message, scene)) {
    return MakeMalformedError();
  }
  RETURN_IF_ERROR(CheckLimits(scene));
  return scene;
}

}  // namespace

absl::StatusOr<Scene> DeserializeScene(const std::string& bytes, const TexturesByDigest& textures,
                                       const MeshesByDigest& meshes) {
  proto::Scene message;
  if (!message.ParseFromString(bytes) ||
      std::cmp_greater_equal(std::max(message.shutter_steps_size(), message.shutter_scenes_size()),
                             kMaxShutterSteps)) {
    return MakeMalformedError();
  }
  ASSIGN_OR_RETURN(Scene scene, DecodeScene(message, textures, meshes));

  std::vector<std::shared_ptr<const Scene>> distinct_steps;
  for (const std::string& step_bytes : message.shutter_scenes()) {
    proto::Scene step_message;
    if (!step_message.ParseFromString(step_bytes)) return MakeMalformedError();
    ASSIGN_OR_RETURN(Scene step, DecodeScene(step_message, textures, meshes));
    if (step.options != scene.options || step.integrator != scene.integrator) {
      return MakeMalformedError();
    }
    distinct_steps.push_back(std::make_shared<const Scene>(std::move(step)));
  }
  for (const uint32_t index : message.shutter_steps()) {
    if (index >= distinct_steps.size()) return MakeMalformedError();
    scene.shutter_steps.push_back(distinct_steps[index]);
  }
  return scene;
}

}  // namespace tessera::scene
