// The validated node hierarchy of a glTF file, which computes the model's pose at any time.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/math/affine.h"
#include "common/model/gltf/animation.h"
#include "common/model/posed_model.h"

namespace tessera::model::gltf {

// The indices are into the PosedModel.
struct Primitive {
  uint32_t mesh_index;
  uint32_t material_index;
};

struct Skin {
  std::vector<uint32_t> joint_nodes;
  std::vector<math::Affine> joint_from_mesh;  // the inverse bind matrix of each joint
};

struct Node {
  std::optional<uint32_t> parent;
  NodeProperties properties;
  std::optional<math::Affine> matrix;  // replaces the transform of `properties`
  // Whether an animation changes its transform, or that of an ancestor.
  bool is_moving = false;
};

// A mesh in the scene. The index of its node is that of its name in the PosedModel.
struct MeshNode {
  uint32_t node_index;
  std::vector<Primitive> primitives;
  std::optional<uint32_t> skin_index;
  // From EXT_mesh_gpu_instancing, or else one identity.
  std::vector<math::Affine> node_from_instance = {{}};
  bool is_animated = false;
};

// A camera or a light, in the space of its node.
template <typename Item>
struct Attachment {
  uint32_t node_index;
  Item item;
};

struct SceneGraph {
  // Replaces the instances, deformations, cameras and lights of `pose`. It omits those whose
  // transform is singular or not finite.
  void ComputePose(double seconds, PosedModel& pose) const;

  std::vector<Node> nodes;
  std::vector<uint32_t> node_order;  // each parent before its children
  std::vector<Skin> skins;
  std::vector<AnimationChannel> channels;
  std::vector<MeshNode> mesh_nodes;
  std::vector<Attachment<ModelCamera>> cameras;
  std::vector<Attachment<PunctualLight>> lights;
};

}  // namespace tessera::model::gltf
