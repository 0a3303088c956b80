#include "coordinator/job/shader_validation.h"

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "coordinator/job/worker_diagnostics.h"

namespace tessera::job {
namespace {

using scene::CsgNodeType;
using SamplePoints = std::array<math::Vector3, 3>;

// These include both ends of u and v, where a computed array index tends to be out of range.
constexpr SamplePoints kBoundedPoints = {
    {{0.5, 0.5, 0.5}, {0.001, 0.999, 0.001}, {0.999, 0.001, 0.999}}};
// Only on a plane can u and v be negative or exceed 1.
constexpr SamplePoints kPlanePoints = {{{0.5, 0.5}, {-1.75, 2.25}, {3.25, -0.75}}};
constexpr SamplePoints kBackgroundDirections = {{{0, 0, 1}, {-0.6, 0.8, 0}, {0.48, -0.64, -0.6}}};

int GetFaceCount(CsgNodeType type) {
  if (type == CsgNodeType::kCube) return 6;
  if (type == CsgNodeType::kCylinder) return 3;
  return type == CsgNodeType::kCone ? 2 : 1;
}

// Returns, for each shader, a mask with a bit for each CsgNodeType on which it is visible. `paint`
// and `material` hide the shaders of their operand.
std::vector<uint32_t> ComputeNodeTypeMasks(const scene::Scene& scene) {
  std::vector<uint32_t> type_masks(scene.shaders.size());
  std::vector<bool> is_visible(scene.csg_nodes.size());
  is_visible.back() = true;
  for (size_t index = scene.csg_nodes.size(); index-- > 0;) {
    if (!is_visible[index]) continue;
    const scene::CsgNode& node = scene.csg_nodes[index];
    if (IsPrimitive(node.type) || node.type == CsgNodeType::kPaint ||
        node.type == CsgNodeType::kMaterial || node.type == CsgNodeType::kMesh) {
      const uint32_t shader_index =
          IsPrimitive(node.type) ? node.first_operand : node.second_operand;
      type_masks[shader_index] |= 1U << static_cast<int>(node.type);
    } else {
      for (const uint32_t child_index : GetChildren(node)) is_visible[child_index] = true;
    }
  }
  return type_masks;
}

}  // namespace

absl::Status ValidateShaders(const scene::Scene& scene, const gml::Program& program,
                             const std::stop_token& stop_token) {
  gml::Interpreter interpreter(scene.shaders.functions, stop_token, program.limits);
  const auto run_shader = [&](uint32_t shader_index, int face_count, const SamplePoints& points) {
    for (int face = 0; face < face_count; ++face) {
      for (const auto [u, v, w] : points) {
        const gml::ShaderArguments arguments = {face, u, v, w, u, v};
        if (interpreter.RunShader(scene.shaders[shader_index], arguments)) continue;
        return MakeShaderError(interpreter, shader_index, arguments, scene, program);
      }
    }
    return absl::OkStatus();
  };

  const std::vector<uint32_t> type_masks = ComputeNodeTypeMasks(scene);
  for (uint32_t shader_index = 0; shader_index < type_masks.size(); ++shader_index) {
    if (stop_token.stop_requested()) return CancelledError("shader validation was cancelled");
    for (uint32_t mask = type_masks[shader_index]; mask != 0; mask &= mask - 1) {
      const auto type = static_cast<CsgNodeType>(std::countr_zero(mask));
      RETURN_IF_ERROR(run_shader(shader_index, GetFaceCount(type),
                                 type == CsgNodeType::kPlane ? kPlanePoints : kBoundedPoints));
    }
  }
  if (!scene.background_shader) return absl::OkStatus();
  return run_shader(*scene.background_shader, 1, kBackgroundDirections);
}

}  // namespace tessera::job
