// The description of one image. A Scene is immutable once it is built, so any thread may read it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/image/texture.h"
#include "common/math/affine.h"
#include "common/model/posed_model.h"
#include "common/scene/camera.h"
#include "common/scene/csg_node.h"
#include "common/scene/light.h"
#include "common/scene/material.h"
#include "common/scene/shader_set.h"

namespace tessera::scene {

inline constexpr int64_t kMaxImageDimension = 65'536;
inline constexpr int64_t kMaxRayDepth = 10'000;
// These two apply after instancing (instancing_plan.h).
inline constexpr uint64_t kMaxPrimitives = 16'000'000;
inline constexpr uint64_t kMaxCsgOperators = 64'000'000;
// A model's instances count once for each use of the model.
inline constexpr uint64_t kMaxMeshInstances = 16'000'000;
inline constexpr size_t kMaxShutterSteps = 1024;

// The values are serialized.
enum class IntegratorType : uint8_t { kWhitted, kPath };

struct RenderOptions {
  int64_t width = 0;
  int64_t height = 0;
  int64_t max_depth = 0;

  bool operator==(const RenderOptions&) const = default;
};

struct Scene {
  RenderOptions options;
  // Whether to compute uv coordinates even where no shader reads them.
  bool needs_uv = false;
  IntegratorType integrator = IntegratorType::kWhitted;
  Camera camera;

  math::Vector3 ambient;
  std::vector<Light> lights;
  // At most one of these two is set.
  std::optional<uint32_t> background_shader;  // an index into `shaders`
  std::optional<Environment> environment;

  // Children precede their parents, and the last node is the root.
  std::vector<CsgNode> csg_nodes;
  std::vector<math::Affine> transforms;
  std::vector<std::shared_ptr<const model::PosedModel>> models;

  std::vector<Dielectric> dielectrics;
  std::vector<Finish> finishes;
  std::vector<math::Vector3> emissions;  // radiance
  std::vector<std::string> labels;
  ShaderSet shaders;
  // Owns the textures that `shaders` points to.
  std::vector<std::shared_ptr<const image::Texture>> textures;

  // Empty, or a pair for each CSG node (solid_ids.h).
  std::vector<std::array<uint32_t, 2>> id_offsets;

  // For motion blur, the scene at the shutter steps after the first, which is this scene. They have
  // its options and integrator, and no steps of their own. Equal steps share one pointer.
  std::vector<std::shared_ptr<const Scene>> shutter_steps;
};

// Sample i of a pixel is rendered with step i mod GetShutterStepCount(scene).
inline size_t GetShutterStepCount(const Scene& scene) { return scene.shutter_steps.size() + 1; }
inline const Scene& GetShutterStep(const Scene& scene, size_t step_index) {
  return step_index == 0 ? scene : *scene.shutter_steps[step_index - 1];
}
const Scene& GetShutterStep(Scene&& scene, size_t step_index) = delete;

// Returns the position in the source of `node`, which is a primitive, a model or a mesh.
inline gml::SourceOffset GetSourceOffset(const Scene& scene, const CsgNode& node) {
  return node.type == CsgNodeType::kMesh ? scene.shaders.closures[node.second_operand].use_offset
                                         : node.source_offset;
}

// Returns the number of primitives under each CSG node. A shared subtree counts once for each use.
std::vector<uint64_t> CountPrimitivesPerNode(const Scene& scene);
inline uint64_t CountPrimitives(const Scene& scene) { return CountPrimitivesPerNode(scene).back(); }
// An instance of a mesh counts all of its triangles.
uint64_t CountTriangles(const Scene& scene);
uint64_t CountMeshInstances(const Scene& scene);

// Each returns an error that names the first value that is out of range, if there is one.
absl::Status CheckFieldOfView(double fov_degrees);
absl::Status CheckLimits(const RenderOptions& options);
absl::Status CheckLimits(const Scene& scene);

}  // namespace tessera::scene
