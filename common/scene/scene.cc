#include "common/scene/scene.h"

#include <algorithm>
#include <utility>

#include "common/scene/instancing_plan.h"

namespace tessera::scene {
namespace {

// Returns, for each CSG node, the saturating sum of `count_leaf(leaf)` over the leaves under it.
template <typename CountLeaf>
std::vector<uint64_t> SumOverLeaves(const Scene& scene, CountLeaf count_leaf) {
  constexpr uint64_t kSaturatedCount = uint64_t{1} << 62;
  std::vector<uint64_t> counts;
  counts.reserve(scene.csg_nodes.size());
  for (const CsgNode& node : scene.csg_nodes) {
    const CsgChildren children = GetChildren(node);
    uint64_t count = children.empty() ? count_leaf(node) : 0;
    for (const uint32_t child : children) count += counts[child];
    counts.push_back(std::min(count, kSaturatedCount));
  }
  return counts;
}

// Returns the sum of `count_model(model)` over all uses of the scene's models.
template <typename CountModel>
uint64_t SumOverModels(const Scene& scene, CountModel count_model) {
  if (scene.models.empty()) return 0;
  std::vector<uint64_t> counts;
  counts.reserve(scene.models.size());
  for (const auto& model : scene.models) counts.push_back(count_model(*model));
  const auto count_leaf = [&](const CsgNode& leaf) {
    return IsTriangleGeometry(leaf.type) ? counts[leaf.first_operand] : 0;
  };
  return SumOverLeaves(scene, count_leaf).back();
}

}  // namespace

std::vector<uint64_t> CountPrimitivesPerNode(const Scene& scene) {
  return SumOverLeaves(scene, [](const CsgNode&) { return 1; });
}

uint64_t CountTriangles(const Scene& scene) {
  return SumOverModels(scene, [](const model::PosedModel& model) {
    uint64_t count = 0;
    for (const model::MeshInstance& instance : model.instances) {
      count += model.meshes[instance.mesh_index]->triangles.size();
    }
    return count;
  });
}

uint64_t CountMeshInstances(const Scene& scene) {
  return SumOverModels(scene, [](const auto& model) { return model.instances.size(); });
}

absl::Status CheckFieldOfView(double fov_degrees) {
  if (fov_degrees > 0 && fov_degrees < 180) return absl::OkStatus();
  return InvalidArgumentError("expected a field of view between 0 and 180 degrees, but found {}",
                              fov_degrees);
}

absl::Status CheckLimits(const RenderOptions& options) {
  for (const auto& [name, size] : {std::pair("width", options.width), {"height", options.height}}) {
    if (size < 1)
      return InvalidArgumentError("expected a {} of at least 1, but found {}", name, size);
    if (size > kMaxImageDimension) {
      return ResourceExhaustedError("a {} of {} exceeds the limit of {} pixels", name, size,
                                    kMaxImageDimension);
    }
  }
  if (options.max_depth < 0) {
    return InvalidArgumentError("expected a depth of at least 0, but found {}", options.max_depth);
  }
  if (options.max_depth > kMaxRayDepth) {
    return ResourceExhaustedError("a depth of {} exceeds the limit of {}", options.max_depth,
                                  kMaxRayDepth);
  }
  return absl::OkStatus();
}

absl::Status CheckLimits(const Scene& scene) {
  const InstancingPlan plan = PlanInstancing(scene);
  if (plan.primitive_count > kMaxPrimitives) {
    return ResourceExhaustedError(
        "the scene exceeds the limit of {} primitives that cannot be instanced", kMaxPrimitives);
  }
  if (plan.operator_count > kMaxCsgOperators) {
    return ResourceExhaustedError(
        "the scene exceeds the limit of {} uses of `difference`, `intersect`, `glass`, `finish` "
        "and `paint` that cannot be instanced",
        kMaxCsgOperators);
  }
  if (plan.mesh_instance_count > kMaxMeshInstances) {
    return ResourceExhaustedError("the scene exceeds the limit of {} instances of meshes",
                                  kMaxMeshInstances);
  }
  RETURN_IF_ERROR(CheckLimits(scene.options));
  return CheckFieldOfView(scene.camera.fov_degrees);
}

}  // namespace tessera::scene
