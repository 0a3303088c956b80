#include "common/model/gltf/node_reader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "common/model/gltf/material_reader.h"
#include "common/model/gltf/primitive_reader.h"
#include "common/model/mesh_validation.h"

namespace tessera::model::gltf {
namespace {

constexpr double kDegreesPerRadian = 180 / std::numbers::pi;

double GetPositiveNumber(const JsonValue& value, double limit = kMaxCoordinate) {
  const double number = value.Require().GetNumber(1);
  if (number <= 0 || number >= limit) value.RecordError("is not between 0 and {:g}", limit);
  return number;
}

ModelCamera ReadCamera(const JsonValue& object) {
  ModelCamera camera;
  if (object["type"].GetString() == "orthographic") {
    const JsonValue orthographic = object["orthographic"];
    camera.orthographic_height = 2 * GetPositiveNumber(orthographic["ymag"]);
    camera.aspect_ratio = 2 * GetPositiveNumber(orthographic["xmag"]) / *camera.orthographic_height;
    return camera;
  }
  const JsonValue perspective = object["perspective"];
  camera.vertical_fov_degrees =
      GetPositiveNumber(perspective["yfov"], std::numbers::pi) * kDegreesPerRadian;
  if (const double ratio = perspective["aspectRatio"].GetNumber(0); ratio > 0) {
    camera.aspect_ratio = ratio;
  }
  return camera;
}

PunctualLight ReadLight(const JsonValue& object) {
  PunctualLight light;
  const std::string_view type = object["type"].Require().GetString();
  if (type == "directional") {
    light.type = PunctualLight::Type::kDirectional;
  } else if (type == "spot") {
    light.type = PunctualLight::Type::kSpot;
  } else if (type != "point") {
    object["type"].RecordError("is not directional, point or spot");
  }
  const auto [red, green, blue] = object["color"].GetNumbers<3>({1, 1, 1});
  const double intensity = object["intensity"].GetNumber(1);
  const auto scale = [&](double color) {
    return std::clamp<double>(color * intensity, 0, kMaxCoordinate);
  };
  light.intensity = {scale(red), scale(green), scale(blue)};
  const auto get_degrees = [&](const char* key, double fallback, double max_degrees) {
    return std::clamp(object["spot"][key].GetNumber(fallback) * kDegreesPerRadian, 0.0,
                      max_degrees);
  };
  light.outer_cone_degrees = get_degrees("outerConeAngle", std::numbers::pi / 4, 90);
  light.inner_cone_degrees = get_degrees("innerConeAngle", 0, light.outer_cone_degrees);
  return light;
}

Node ReadTransform(const JsonValue& object) {
  Node node;
  NodeProperties& properties = node.properties;
  properties.translation = object["translation"].GetNumbers(properties.translation);
  properties.rotation = object["rotation"].GetNumbers(properties.rotation);
  properties.scale = object["scale"].GetNumbers(properties.scale);
  if (const JsonValue matrix = object["matrix"]; matrix.exists()) {
    node.matrix = ConvertMatrix(matrix.GetNumbers<16>({}));
  }
  return node;
}

class NodeReader {
 public:
  explicit NodeReader(Document& document)
      : document_(document),
        builder_(document.builder()),
        nodes_(document["nodes"]),
        material_reader_(document) {}

  absl::StatusOr<SceneGraph> Read() {
    RETURN_IF_ERROR(ReadHierarchy());
    const std::vector<bool> is_in_scene = FindSceneNodes();
    const JsonValue lights = document_["extensions"]["KHR_lights_punctual"]["lights"];
    for (uint32_t index = 0; index < graph_.nodes.size(); ++index) {
      if (!is_in_scene[index]) continue;
      const JsonValue node = nodes_[index];
      if (node["mesh"].exists()) RETURN_IF_ERROR(ReadMeshNode(node, index));
      if (const auto camera_index = node["camera"].GetIndex(document_["cameras"])) {
        camera_nodes_.emplace(*camera_index, index);
      }
      const JsonValue light =
          node["extensions"]["KHR_lights_punctual"]["light"].Dereference(lights);
      if (light.exists()) graph_.lights.push_back({index, ReadLight(light)});
    }
    ReadCameras();
    RETURN_IF_ERROR(document_.status());
    return std::move(graph_);
  }

 private:
  struct Mesh {
    std::vector<Primitive> primitives;
    size_t morph_target_count = 0;
    size_t joint_count = 0;  // one more than the greatest index
  };

  absl::Status ReadHierarchy() {
    const size_t node_count = nodes_.size();
    RETURN_IF_ERROR(builder_.ReserveMemory(node_count, sizeof(Node)));
    std::vector<std::vector<uint32_t>> children(node_count);
    for (uint32_t index = 0; index < node_count; ++index) {
      const JsonValue node = nodes_[index];
      graph_.nodes.push_back(ReadTransform(node));
      builder_.pose().node_names.emplace_back(node["name"].GetString(node.path()));
      for (const JsonValue& child : node["children"].GetElements()) {
        if (const auto child_index = child.GetIndex(nodes_))
          children[index].push_back(*child_index);
      }
    }
    for (uint32_t index = 0; index < node_count; ++index) {
      for (const uint32_t child : children[index]) {
        if (const auto other = std::exchange(graph_.nodes[child].parent, index)) {
          return nodes_[child].Fail("is a child of both nodes[{}] and nodes[{}]", *other, index);
        }
      }
    }
    std::vector<uint32_t>& order = graph_.node_order;
    for (uint32_t index = 0; index < node_count; ++index) {
      if (!graph_.nodes[index].parent) order.push_back(index);
    }
    for (size_t i = 0; i < order.size(); ++i) {
      order.insert(order.end(), children[order[i]].begin(), children[order[i]].end());
    }
    if (order.size() < node_count) return nodes_.Fail("form a cycle: a node is its own ancestor");
    return document_.status();
  }

  // A file without scenes shows all of its nodes.
  std::vector<bool> FindSceneNodes() const {
    const JsonValue scenes = document_["scenes"];
    std::vector<bool> is_in_scene(graph_.nodes.size(), scenes.size() == 0);
    const JsonValue scene = scenes[document_["scene"].GetIndex(scenes).value_or(0)];
    for (const JsonValue& root : scene["nodes"].GetElements()) {
      if (const auto index = root.GetIndex(nodes_)) is_in_scene[*index] = true;
    }
    for (const uint32_t index : graph_.node_order) {
      const std::optional<uint32_t> parent = graph_.nodes[index].parent;
      if (parent && is_in_scene[*parent]) is_in_scene[index] = true;
    }
    return is_in_scene;
  }

  void ReadCameras() {
    for (const auto& [camera_index, node_index] : camera_nodes_) {
      const JsonValue object = document_["cameras"][camera_index];
      ModelCamera camera = ReadCamera(object);
      camera.name = object["name"].GetString();
      camera.node_name = builder_.pose().node_names[node_index];
      if (camera.name.empty()) camera.name = camera.node_name;
      graph_.cameras.push_back({node_index, std::move(camera)});
    }
  }

  absl::Status ReadMeshNode(const JsonValue& node, uint32_t node_index) {
    const std::optional<uint32_t> mesh_index = node["mesh"].GetIndex(document_["meshes"]);
    RETURN_IF_ERROR(document_.status());
    const JsonValue mesh_object = document_["meshes"][*mesh_index];
    const auto [entry, is_new] = meshes_.try_emplace(*mesh_index);
    Mesh& mesh = entry->second;
    if (is_new) RETURN_IF_ERROR(ReadMesh(mesh_object, mesh));

    MeshNode mesh_node = {node_index, mesh.primitives};
    size_t joint_count = 0;
    if (node["skin"].exists() && mesh.joint_count > 0) {
      ASSIGN_OR_RETURN(mesh_node.skin_index, ReadSkin(node["skin"]));
      joint_count = graph_.skins[*mesh_node.skin_index].joint_nodes.size();
      if (joint_count < mesh.joint_count) {
        return node["skin"].Fail("has {} joints, but its mesh has the joint index {}", joint_count,
                                 mesh.joint_count - 1);
      }
    }
    RETURN_IF_ERROR(
        ReadInstances(node["extensions"]["EXT_mesh_gpu_instancing"]["attributes"], mesh_node));
    // The size of this node in each pose.
    RETURN_IF_ERROR(builder_.ReserveMemory(
        mesh.primitives.size(), mesh_node.node_from_instance.size() * sizeof(MeshInstance) +
                                    joint_count * sizeof(math::Affine) +
                                    mesh.morph_target_count * sizeof(double)));

    const JsonValue weights = node["weights"].exists() ? node["weights"] : mesh_object["weights"];
    for (size_t i = 0; i < mesh.morph_target_count; ++i) {
      graph_.nodes[node_index].properties.morph_weights.push_back(weights[i].GetNumber(0));
    }
    graph_.mesh_nodes.push_back(std::move(mesh_node));
    return absl::OkStatus();
  }

  absl::Status ReadMesh(const JsonValue& object, Mesh& mesh) {
    for (const JsonValue& primitive : object["primitives"].GetElements()) {
      ASSIGN_OR_RETURN(const MaterialReference material,
                       material_reader_.ReadMaterial(primitive["material"]));
      ASSIGN_OR_RETURN(TriangleMesh data, ReadPrimitive(document_, primitive, material));
      if (data.triangles.empty()) continue;
      if (const size_t count = data.morph_targets.size(); count > 0) {
        const size_t other_count = std::exchange(mesh.morph_target_count, count);
        if (other_count != 0 && other_count != count) {
          return object.Fail("has primitives with {} and {} morph targets", other_count, count);
        }
      }
      for (const JointInfluence& influence : data.joint_influences) {
        mesh.joint_count = std::max(mesh.joint_count, size_t{influence.joint_index} + 1);
      }
      const absl::StatusOr<uint32_t> mesh_index = builder_.AddMesh(std::move(data), material.index);
      RETURN_IF_ERROR(AddContext(mesh_index.status(), "{}", primitive.path()));
      mesh.primitives.push_back({*mesh_index, material.index});
    }
    return absl::OkStatus();
  }

  // Returns an index into the graph's skins.
  absl::StatusOr<uint32_t> ReadSkin(const JsonValue& index) {
    const auto [entry, is_new] = skin_indices_.try_emplace(index.GetSize(), graph_.skins.size());
    if (!is_new) return entry->second;
    const JsonValue object = index.Dereference(document_["skins"]);
    Skin& skin = graph_.skins.emplace_back();
    for (const JsonValue& joint : object["joints"].GetElements()) {
      skin.joint_nodes.push_back(joint.GetIndex(nodes_).value_or(0));
    }
    skin.joint_from_mesh.resize(skin.joint_nodes.size());
    const JsonValue matrices = object["inverseBindMatrices"];
    if (!matrices.exists()) return entry->second;
    std::array<double, 16> matrix;
    ASSIGN_OR_RETURN(const std::vector<float> values,
                     document_.ReadFloats(matrices, matrix.size()));
    if (values.size() < matrix.size() * skin.joint_nodes.size()) {
      return matrices.Fail("are fewer than the {} joints", skin.joint_nodes.size());
    }
    for (size_t i = 0; i < skin.joint_nodes.size(); ++i) {
      std::copy_n(&values[i * matrix.size()], matrix.size(), matrix.begin());
      skin.joint_from_mesh[i] = ConvertMatrix(matrix);
    }
    return entry->second;
  }

  absl::Status ReadInstances(const JsonValue& attributes, MeshNode& node) {
    std::vector<NodeProperties> instances;
    const auto read_attribute =
        [&]<size_t kSize>(const char* name,
                          std::array<double, kSize> NodeProperties::* member) -> absl::Status {
      if (!attributes[name].exists()) return absl::OkStatus();
      ASSIGN_OR_RETURN(const std::vector<float> values,
                       document_.ReadFloats(attributes[name], kSize));
      const size_t count = values.size() / kSize;
      if (!instances.empty() && instances.size() != count) {
        return attributes[name].Fail("has {} elements for {} instances", count, instances.size());
      }
      RETURN_IF_ERROR(builder_.ReserveMemory(count - instances.size(), sizeof(NodeProperties)));
      instances.resize(count);
      for (size_t i = 0; i < count; ++i) {
        std::copy_n(&values[i * kSize], kSize, (instances[i].*member).begin());
      }
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(read_attribute("TRANSLATION", &NodeProperties::translation));
    RETURN_IF_ERROR(read_attribute("ROTATION", &NodeProperties::rotation));
    RETURN_IF_ERROR(read_attribute("SCALE", &NodeProperties::scale));
    if (!instances.empty()) node.node_from_instance.clear();
    for (const NodeProperties& instance : instances) {
      node.node_from_instance.push_back(instance.ToAffine());
    }
    return absl::OkStatus();
  }

  Document& document_;
  ModelBuilder& builder_;
  const JsonValue nodes_;
  MaterialReader material_reader_;
  SceneGraph graph_;
  // The keys are indices into the file's arrays.
  std::map<uint32_t, Mesh> meshes_;
  std::map<size_t, uint32_t> skin_indices_;
  std::multimap<uint32_t, uint32_t> camera_nodes_;
};

}  // namespace

absl::StatusOr<SceneGraph> ReadNodes(Document& document) { return NodeReader(document).Read(); }

}  // namespace tessera::model::gltf
