#include "common/model/gltf/scene_graph.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

#include "common/model/mesh_geometry.h"
#include "common/model/mesh_validation.h"

namespace tessera::model::gltf {
namespace {

using math::Affine;
using math::Vector3;

bool IsInRange(const Affine& transform) {
  return std::ranges::all_of(transform.ToElements(),
                             [](double element) { return std::abs(element) <= kMaxCoordinate; });
}

// Returns the rigid transform with the origin, the z direction and the up direction of `transform`.
Affine RemoveScale(const Affine& transform) {
  const Vector3 z = NormalizeOr(transform.TransformVector({0, 0, 1}));
  const Vector3 x = NormalizeOr(Cross(transform.TransformVector({0, 1, 0}), z));
  const Vector3 y = Cross(z, x);
  Affine rigid = transform;
  for (int axis = 0; axis < 3; ++axis) rigid.rows[axis].gradient = {x[axis], y[axis], z[axis]};
  return rigid;
}

Deformation ComputeDeformation(const NodeProperties& properties, const Skin* skin,
                               std::span<const Affine> model_from_node) {
  Deformation deformation;
  const std::vector<double>& weights = properties.morph_weights;
  if (std::ranges::count(weights, 0.0) < std::ssize(weights)) {
    for (const double weight : weights) {
      deformation.morph_weights.push_back(
          static_cast<float>(std::clamp<double>(weight, -kMaxCoordinate, kMaxCoordinate)));
    }
  }
  for (size_t i = 0; skin != nullptr && i < skin->joint_nodes.size(); ++i) {
    const Affine joint = model_from_node[skin->joint_nodes[i]] * skin->joint_from_mesh[i];
    deformation.joint_transforms.push_back(IsInRange(joint) ? joint : Affine::Scale({0, 0, 0}));
  }
  return deformation;
}

// A skin's joints position its vertices, and the transform of its node does not apply to them.
void AppendInstances(const MeshNode& node, const Affine& model_from_node,
                     const Deformation& deformation, PosedModel& pose) {
  for (const Primitive& primitive : node.primitives) {
    const TriangleMesh& mesh = *pose.meshes[primitive.mesh_index];
    const bool is_skinned = node.skin_index && mesh.influences_per_vertex > 0;
    const bool is_morphed = !deformation.morph_weights.empty() && !mesh.morph_targets.empty();
    MeshInstance instance = {.mesh_index = primitive.mesh_index,
                             .material_index = primitive.material_index,
                             .node_name_index = node.node_index,
                             .is_animated = node.is_animated};
    if (is_skinned || is_morphed) {
      instance.deformation_index = pose.deformations.size();
      Deformation& own = pose.deformations.emplace_back();
      if (is_morphed) own.morph_weights = deformation.morph_weights;
      if (is_skinned) own.joint_transforms = deformation.joint_transforms;
    }
    for (const Affine& node_from_instance : node.node_from_instance) {
      instance.model_from_mesh =
          is_skinned ? node_from_instance : model_from_node * node_from_instance;
      if (IsInRange(instance.model_from_mesh) && instance.model_from_mesh.Inverse()) {
        pose.instances.push_back(instance);
      }
    }
  }
}

}  // namespace

void SceneGraph::ComputePose(double seconds, PosedModel& pose) const {
  std::vector<NodeProperties> properties;
  properties.reserve(nodes.size());
  for (const Node& node : nodes) properties.push_back(node.properties);
  for (const AnimationChannel& channel : channels) {
    channel.Apply(seconds, properties[channel.node_index]);
  }
  std::vector<Affine> model_from_node(nodes.size());
  for (const uint32_t index : node_order) {
    const Node& node = nodes[index];
    const Affine parent_from_node = node.matrix ? *node.matrix : properties[index].ToAffine();
    model_from_node[index] =
        node.parent ? model_from_node[*node.parent] * parent_from_node : parent_from_node;
  }

  pose.instances.clear();
  pose.deformations.clear();
  for (const MeshNode& node : mesh_nodes) {
    const Skin* const skin = node.skin_index ? &skins[*node.skin_index] : nullptr;
    AppendInstances(node, model_from_node[node.node_index],
                    ComputeDeformation(properties[node.node_index], skin, model_from_node), pose);
  }
  pose.cameras.clear();
  for (const auto& [node_index, camera] : cameras) {
    const Affine model_from_camera = RemoveScale(model_from_node[node_index]);
    if (!IsInRange(model_from_camera) || !model_from_camera.Inverse()) continue;
    pose.cameras.emplace_back(camera).model_from_camera = model_from_camera;
  }
  pose.lights.clear();
  for (const auto& [node_index, light] : lights) {
    const Affine& transform = model_from_node[node_index];
    if (!IsInRange(transform)) continue;
    PunctualLight& posed = pose.lights.emplace_back(light);
    posed.position = transform * Vector3();
    posed.direction = NormalizeOr(transform.TransformVector({0, 0, 1}), {0, 0, 1});
  }
}

}  // namespace tessera::model::gltf
