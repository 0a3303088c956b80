#include "common/scene/instancing_plan.h"

#include <algorithm>
#include <utility>

namespace tessera::scene {
namespace {

// Exceeds the scene's limits, and is small enough for SubtreeSize to store the sum of two counts.
constexpr uint32_t kSaturatedCount = (1U << 28) - 1;
static_assert(kSaturatedCount > std::max(kMaxPrimitives, kMaxCsgOperators));

// An instance within the subtree counts as one primitive.
struct SubtreeSize {
  uint32_t primitive_count = 1;
  uint32_t operator_count = 0;
  uint8_t instance_nesting = 0;
  bool has_dielectric = false;
  bool has_emission = false;
};

// Returns the number of parents of each node, saturated at 2.
std::vector<uint8_t> CountParents(const Scene& scene) {
  std::vector<uint8_t> counts(scene.csg_nodes.size());
  for (const CsgNode& node : scene.csg_nodes) {
    for (const uint32_t child : GetChildren(node)) counts[child] = std::min(counts[child] + 1, 2);
  }
  return counts;
}

// `sizes` must contain the sizes of the children of `node`.
SubtreeSize ComputeSubtreeSize(const CsgNode& node, const std::vector<SubtreeSize>& sizes) {
  const CsgChildren children = GetChildren(node);
  if (children.empty()) return {.primitive_count = IsTriangleGeometry(node.type) ? 0U : 1U};
  SubtreeSize size = sizes[children[0]];
  if (children.size() == 2) {
    const SubtreeSize& right = sizes[children[1]];
    size.primitive_count = std::min(size.primitive_count + right.primitive_count, kSaturatedCount);
    size.operator_count += right.operator_count;
    size.instance_nesting = std::max(size.instance_nesting, right.instance_nesting);
    size.has_dielectric |= right.has_dielectric;
    size.has_emission |= right.has_emission;
  }
  const bool is_counted =
      node.type != CsgNodeType::kUnion && node.type != CsgNodeType::kTransformed;
  size.operator_count = std::min(size.operator_count + (is_counted ? 1 : 0), kSaturatedCount);
  size.has_dielectric |= node.type == CsgNodeType::kGlass;
  size.has_emission |= node.type == CsgNodeType::kEmission;
  return size;
}

// Returns whether the solids of a child of `node` keep their shapes and their dielectrics.
bool PreservesChildren(const CsgNode& node) {
  return node.type == CsgNodeType::kUnion ||
         (IsModifier(node.type) && node.type != CsgNodeType::kGlass);
}

// Returns the nodes whose dielectrics cannot be instanced: because an ancestor cuts or replaces
// them, or because the scene has too many to number. The result is empty if it has none.
std::vector<bool> FindFixedDielectrics(const Scene& scene) {
  if (scene.dielectrics.empty()) return {};
  const std::vector<CsgNode>& nodes = scene.csg_nodes;
  std::vector<uint32_t> volume_counts;
  volume_counts.reserve(nodes.size());
  for (const CsgNode& node : nodes) {
    uint32_t count = 0;
    for (const uint32_t child : GetChildren(node)) count += volume_counts[child];
    volume_counts.push_back(node.type == CsgNodeType::kGlass ? 1
                                                             : std::min(count, kSaturatedCount));
  }
  std::vector<bool> is_fixed(nodes.size(), volume_counts.back() == kSaturatedCount);
  for (size_t index = nodes.size(); index-- > 0;) {
    if (!is_fixed[index] && PreservesChildren(nodes[index])) continue;
    for (const uint32_t child : GetChildren(nodes[index])) is_fixed[child] = true;
  }
  return is_fixed;
}

// Descends from the root past what may move by itself: transforms, and the few small operands that
// were added last. `can_instance(node_index)` says whether a node can be a group. Only one path
// leads to a group, so none contains another.
template <typename CanInstance>
std::vector<uint32_t> FindRigidGroups(const Scene& scene, const std::vector<SubtreeSize>& sizes,
                                      const std::vector<uint8_t>& parent_counts,
                                      uint64_t min_primitives, const CanInstance& can_instance) {
  constexpr int kMaxSmallOperands = 64;
  constexpr uint64_t kMinSizeRatio = 16;
  const auto is_large = [&](uint32_t index) {
    return sizes[index].primitive_count >= min_primitives;
  };
  const auto can_move = [&](uint32_t index) {
    return is_large(index) && IsModifier(scene.csg_nodes[index].type);
  };
  // An instanced emitter is not sampled as a light.
  const bool has_lights = scene.integrator == IntegratorType::kPath;
  std::vector<uint32_t> groups;
  std::vector<std::pair<uint32_t, int>> stack = {{sizes.size() - 1, 0}};
  while (!stack.empty()) {
    const auto [index, small_operand_count] = stack.back();
    stack.pop_back();
    const CsgNode& node = scene.csg_nodes[index];
    if (!is_large(index) || parent_counts[index] > 1 ||
        (has_lights && node.type == CsgNodeType::kEmission))
      continue;
    const CsgChildren children = GetChildren(node);
    const bool has_light = has_lights && sizes[index].has_emission;
    bool descends = PreservesChildren(node);
    if (node.type == CsgNodeType::kUnion && !has_light) {
      const auto [smaller, larger] = std::minmax<uint64_t>(
          {sizes[children[0]].primitive_count, sizes[children[1]].primitive_count});
      descends = std::ranges::any_of(children, can_move) ||
                 (small_operand_count < kMaxSmallOperands && larger >= min_primitives &&
                  smaller * kMinSizeRatio <= larger);
    }
    if (descends) {
      for (const uint32_t child : children)
        stack.emplace_back(child, small_operand_count + children.size() - 1);
    } else if (!has_light && can_instance(index)) {
      groups.push_back(index);
    }
  }
  std::ranges::sort(groups);
  return groups;
}

void CountMeshes(const Scene& scene, InstancingPlan& plan) {
  plan.mesh_instance_count = std::min<uint64_t>(CountMeshInstances(scene), kSaturatedCount);
  for (const auto& model : scene.models) {
    for (const auto& mesh : model->meshes) plan.triangle_count += mesh->triangles.size();
  }
}

}  // namespace

InstancingPlan PlanInstancingWithThreshold(const Scene& scene, uint64_t min_primitives,
                                           uint64_t min_group_primitives) {
  const std::vector<bool> has_fixed_dielectrics = FindFixedDielectrics(scene);
  const std::vector<uint8_t> parent_counts = CountParents(scene);
  InstancingPlan plan = {std::vector<bool>(scene.csg_nodes.size())};
  std::vector<SubtreeSize> sizes;
  sizes.reserve(scene.csg_nodes.size());
  const auto can_instance = [&](size_t index, const SubtreeSize& size) {
    return size.instance_nesting < kMaxInstanceNesting &&
           !(size.has_dielectric && has_fixed_dielectrics[index]);
  };
  for (size_t index = 0; index < scene.csg_nodes.size(); ++index) {
    SubtreeSize size = ComputeSubtreeSize(scene.csg_nodes[index], sizes);
    if (parent_counts[index] > 1 && size.primitive_count >= min_primitives &&
        can_instance(index, size)) {
      plan.is_instanced[index] = true;
      plan.primitive_count += size.primitive_count;
      plan.operator_count += size.operator_count;
      size = {.instance_nesting = static_cast<uint8_t>(size.instance_nesting + 1),
              .has_dielectric = size.has_dielectric};
    }
    sizes.push_back(size);
  }
  plan.primitive_count += sizes.back().primitive_count;
  plan.operator_count += sizes.back().operator_count;
  if (sizes.back().primitive_count >= min_group_primitives) {
    plan.rigid_groups =
        FindRigidGroups(scene, sizes, parent_counts, min_group_primitives,
                        [&](uint32_t index) { return can_instance(index, sizes[index]); });
  }
  CountMeshes(scene, plan);
  return plan;
}

InstancingPlan PlanInstancing(const Scene& scene) {
  InstancingPlan best = PlanInstancingWithThreshold(scene, kSaturatedCount + 1);
  const uint64_t target_count = std::max<uint64_t>(kMaxCopiedPrimitives, scene.csg_nodes.size());
  if (best.primitive_count <= target_count) return best;
  // Each level of instancing slows every ray, but so does a subtree that exceeds the CPU cache.
  for (const uint64_t min_primitives : {4096, 512, 64, 8}) {
    InstancingPlan plan = PlanInstancingWithThreshold(scene, min_primitives);
    if (plan.primitive_count < best.primitive_count / 2) best = std::move(plan);
    if (best.primitive_count <= 2 * target_count) break;
  }
  return best;
}

}  // namespace tessera::scene
