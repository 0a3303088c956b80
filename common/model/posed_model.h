// A model at one time: instances of its meshes, with its cameras and lights, in model space. The
// poses of one model share its meshes and textures.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/math/affine.h"
#include "common/model/pbr_material.h"
#include "common/model/triangle_mesh.h"

namespace tessera::model {

// Morphing is applied first, and then skinning.
struct Deformation {
  std::vector<float> morph_weights;            // empty, or one for each morph target
  std::vector<math::Affine> joint_transforms;  // empty, or indexed by JointInfluence::joint_index
};

// The indices are into the members of PosedModel.
struct MeshInstance {
  math::Affine model_from_mesh;
  uint32_t mesh_index = 0;
  uint32_t material_index = 0;
  uint32_t node_name_index = 0;
  std::optional<uint32_t> deformation_index;
  // Whether an animation of the file can change this instance, at any time.
  bool is_animated = false;
};

struct ModelCamera {
  std::string name;  // the camera's own, or else its node's
  // Rigid. In camera space the camera looks along +z, with +x right and +y up.
  math::Affine model_from_camera;
  double vertical_fov_degrees = 0;
  std::optional<double> orthographic_height;  // replaces the field of view
  std::optional<double> aspect_ratio;         // width over height
  std::string node_name;                      // the name that Blender shows
};

// A light of glTF's KHR_lights_punctual.
struct PunctualLight {
  enum class Type : uint8_t { kDirectional, kPoint, kSpot };

  Type type = Type::kPoint;
  math::Vector3 intensity;  // the color times the intensity in candela, or in lux if directional
  math::Vector3 position;
  math::Vector3 direction;  // of emission
  double inner_cone_degrees = 0;
  double outer_cone_degrees = 45;
};

struct PosedModel {
  std::vector<std::shared_ptr<const TriangleMesh>> meshes;
  std::vector<PbrMaterial> materials;
  std::vector<std::string> node_names;
  std::vector<Deformation> deformations;
  std::vector<MeshInstance> instances;

  // These apply only where the model is the whole scene, and are not serialized with it.
  std::vector<ModelCamera> cameras;
  std::vector<PunctualLight> lights;
};

}  // namespace tessera::model
