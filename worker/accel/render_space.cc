#include "worker/accel/render_space.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace tessera::accel {
namespace {

constexpr uint64_t kSampleCount = 32;

// An evenly spaced sample of the primitives below a node.
struct PrimitiveSample {
  std::vector<math::Affine> rotations;  // to the object space of each
  std::vector<math::Vector3> origins;
};

// The sample is in the space to which `transform` takes that of the node `root`.
PrimitiveSample SamplePrimitives(const scene::Scene& scene, std::span<const uint64_t> counts,
                                 uint32_t root, const math::Affine& transform) {
  struct StackEntry {
    uint32_t node_index;
    uint64_t first_primitive;  // the index of its first primitive, in depth-first order
    math::Affine sample_from_object;
  };
  const uint64_t stride = (counts[root] / kSampleCount) | 1;
  PrimitiveSample sample;
  auto& [rotations, origins] = sample;
  std::vector<StackEntry> stack = {{root, 0, transform}};
  while (!stack.empty() && rotations.size() < 2 * kSampleCount) {
    auto [node_index, first_primitive, sample_from_object] = stack.back();
    stack.pop_back();
    const scene::CsgNode& node = scene.csg_nodes[node_index];
    if (node.type == scene::CsgNodeType::kTransformed) {
      sample_from_object = sample_from_object * scene.transforms[node.second_operand];
    }
    const scene::CsgChildren children = GetChildren(node);
    for (const uint32_t child : children) {
      const uint64_t offset_to_sample = (stride - first_primitive % stride) % stride;
      if (offset_to_sample < counts[child])
        stack.push_back({child, first_primitive, sample_from_object});
      first_primitive += counts[child];
    }
    if (!children.empty()) continue;
    const math::Vector3 y = Normalize(sample_from_object.TransformVector({0, 1, 0}));
    const math::Vector3 x = Normalize(Cross(y, sample_from_object.TransformVector({0, 0, 1})));
    if (IsFinite(x) && std::abs(Dot(x, y)) < 1e-12) {
      rotations.push_back({{{{x}, {y}, {Cross(x, y)}}}});
    }
    if (const math::Vector3 origin = sample_from_object * math::Vector3(); IsFinite(origin))
      origins.push_back(origin);
  }
  return sample;
}

// Returns the sum of cos¹⁶ of the angle over all pairs of an axis of `left` and an axis of `right`.
// A parallel pair adds 1, and a pair at 20° adds about a third.
double ComputeAlignment(const math::Affine& left, const math::Affine& right) {
  double sum = 0;
  for (const math::Affine::Row& a : left.rows) {
    for (const math::Affine::Row& b : right.rows) {
      double power = Dot(a.gradient, b.gradient);
      for (int squarings = 0; squarings < 4; ++squarings) power *= power;
      sum += power;
    }
  }
  return sum;
}

math::Affine ChooseRotation(const std::vector<math::Affine>& rotations) {
  const auto compute_score = [&](const math::Affine& candidate) {
    double sum = 0;
    for (const math::Affine& rotation : rotations) sum += ComputeAlignment(candidate, rotation);
    return sum;
  };
  math::Affine best;
  double best_score = compute_score(best);
  for (const math::Affine& candidate : rotations) {
    if (const double candidate_score = compute_score(candidate);
        candidate_score > best_score + 1e-6) {
      best = candidate;
      best_score = candidate_score;
    }
  }
  return best;
}

}  // namespace

math::Affine ChooseRenderSpaceRotation(const scene::Scene& scene) {
  return ChooseRotation(SamplePrimitives(scene, scene::CountPrimitivesPerNode(scene),
                                         scene.csg_nodes.size() - 1, scene.camera.camera_from_world)
                            .rotations);
}

math::Affine ChooseGroupSpace(const scene::Scene& scene, std::span<const uint64_t> primitive_counts,
                              uint32_t node_index) {
  auto [rotations, origins] = SamplePrimitives(scene, primitive_counts, node_index, {});
  std::array<double, 3> median{};
  for (int axis = 0; axis < 3 && !origins.empty(); ++axis) {
    std::ranges::sort(origins, {}, [axis](math::Vector3 origin) { return origin[axis]; });
    median[axis] = origins[origins.size() / 2][axis];
  }
  return ChooseRotation(rotations) * math::Affine::Translate({-median[0], -median[1], -median[2]});
}

}  // namespace tessera::accel
