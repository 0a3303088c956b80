#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include "tests/worker/random_boxes.h"
#include "worker/accel/bvh_builder_sah.h"

namespace tessera::test {
namespace {

bool AreEqual(const math::Aabb& a, const math::Aabb& b) {
  return a.lower == b.lower && a.upper == b.upper;
}

// Each item is one leaf with its own bounds, each node is reachable once, an inner child's bounds
// are exactly the union of its children's, and no node is too deep for the traversal stacks.
void CheckInvariants(const std::vector<kernel::PrimRef>& refs) {
  const accel::BvhStorage bvh = accel::BuildBvh(refs);
  std::vector<int> leaf_counts(refs.size());
  for (const kernel::PrimRef& ref : bvh.unbounded_refs) ++leaf_counts[ref.index];
  std::vector<int> visit_counts(bvh.nodes.size());
  struct PendingNode {
    int32_t index;
    int depth;
    math::Aabb bounds;
  };
  std::vector<PendingNode> stack;
  if (!bvh.nodes.empty()) stack.push_back({0, 1, bvh.bounds});
  while (!stack.empty()) {
    const PendingNode pending = stack.back();
    stack.pop_back();
    ASSERT_EQ(++visit_counts.at(pending.index), 1);
    ASSERT_LE(pending.depth, kernel::kMaxBvhDepth);
    math::Aabb child_union;
    int child_count = 0;
    for (int slot = 0; slot < kernel::kBvhWidth; ++slot) {
      const kernel::NodeRef child = bvh.nodes[pending.index].GetChild(slot);
      const math::Aabb bounds = bvh.nodes[pending.index].GetChildBounds(slot);
      ASSERT_EQ(bounds.empty(), !child.IsInner() && !child.IsLeaf());
      child_union.Extend(bounds);
      child_count += bounds.empty() ? 0 : 1;
      if (child.IsInner()) stack.push_back({child.GetNodeIndex(), pending.depth + 1, bounds});
      if (!child.IsLeaf()) continue;
      ++leaf_counts.at(child.GetLeafIndex());
      ASSERT_TRUE(bounds.is_bounded() && AreEqual(bounds, refs[child.GetLeafIndex()].bounds));
    }
    ASSERT_GE(child_count, 2);
    ASSERT_TRUE(AreEqual(child_union, pending.bounds));
  }
  EXPECT_EQ(leaf_counts, std::vector(refs.size(), 1));
  EXPECT_EQ(visit_counts, std::vector(bvh.nodes.size(), 1));
}

TEST(BvhBuilder, KeepsInvariantsOnRandomBoxes) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const int count : {0, 1, 2, 15, 16, 17, 33, 256, 257, 20'000}) {
    SCOPED_TRACE(count);
    CheckInvariants(GenerateBoxes(count, random));
  }
}

TEST(BvhBuilder, KeepsInvariantsOnDegenerateDistributions) {
  std::vector<kernel::PrimRef> identical;
  std::vector<kernel::PrimRef> exponential;
  for (int index = 0; index < 5'000; ++index) {
    identical.push_back({{{0, 0, 0}, {1, 1, 1}}, index});
    const auto x = static_cast<float>(1e-15 * std::pow(1.014, index));
    exponential.push_back({{{x, 0, 0}, {x * 1.001F, x, x}}, index});
  }
  CheckInvariants(identical);
  CheckInvariants(exponential);
}

}  // namespace

}  // namespace tessera::test
