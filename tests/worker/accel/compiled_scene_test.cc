#include "worker/accel/compiled_scene.h"

#include <gtest/gtest.h>

#include <numbers>
#include <string>

#include "tests/support/gml.h"
#include "tests/support/rendered_image.h"

namespace tessera::test {
namespace {

accel::CompiledScene CompileSolid(const std::string& solid) {
  const job::RenderRequest request =
      EvaluateFirstRequest(WrapInAmbientScene(MakeMatteShader("1.0 1.0 1.0") + "/s " + solid));
  const scene::Scene& scene = request.scene->scene();
  shader::ShaderProgramCache program_cache;
  return accel::CompileScene({request.scene, &scene}, scene::PlanInstancing(scene), program_cache);
}

size_t CountLeaves(const kernel::Bvh& bvh) {
  size_t count = bvh.unbounded_refs.size();
  for (const kernel::BvhNode& node : bvh.nodes) {
    for (int slot = 0; slot < kernel::kBvhWidth; ++slot)
      count += node.GetChild(slot).IsLeaf() ? 1 : 0;
  }
  return count;
}

TEST(CompiledScene, BoundsIntersectionOfHalfSpaces) {
  const accel::CompiledScene compiled = CompileSolid(
      "s plane 0.0 1.0 0.0 translate /p  p p 180.0 rotatex intersect /slab\n"
      "slab slab 90.0 rotatex intersect slab 90.0 rotatez intersect 45.0 rotatez\n"
      // These are empty, but they keep render space aligned with camera space.
      + RepeatText(12, "s cube s cube 5.0 0.0 0.0 translate intersect union "));
  ASSERT_EQ(compiled.solids.term_bvhs[0].unbounded_refs.size(), 1);
  const math::Aabb bounds = compiled.solids.term_bvhs[0].unbounded_refs[0].bounds;
  EXPECT_NEAR(bounds.upper[0], std::numbers::sqrt2, 1e-3);
  EXPECT_NEAR(bounds.lower[2], 0, 1e-3);
  EXPECT_FALSE(CompileSolid("s plane s plane 30.0 rotatex intersect")
                   .solids.term_bvhs[0]
                   .unbounded_refs[0]
                   .bounds.is_bounded());
}

TEST(CompiledScene, AlignsRenderSpaceWithMostPrimitives) {
  const accel::CompiledScene compiled =
      CompileSolid("s cube " + RepeatText(5, "2.0 0.0 0.0 translate s cube union ") +
                   "33.0 rotatey 21.0 rotatex");
  EXPECT_NEAR(compiled.solids.term_bvhs[0].bounds.ComputeHalfArea(), 11 + 11 + 1, 0.01);
}

TEST(CompiledScene, OmitsSubtrahendListWithoutOverlap) {
  const accel::CompiledScene compiled =
      CompileSolid("s cube s cube 5.0 0.0 0.0 translate union s sphere difference");
  EXPECT_NE(compiled.solids.primitives[0].subtrahend_list, kernel::kInvalidIndex);
  EXPECT_EQ(compiled.solids.primitives[1].subtrahend_list, kernel::kInvalidIndex);
}

TEST(CompiledScene, StoresChainOfSubtrahendsInOneBvh) {
  const accel::CompiledScene compiled = CompileSolid(
      "s cube " +
      RepeatText(200, "s sphere 0.1 uscale 0.5 0.5 0.0 translate difference 1.0 rotatez "));
  ASSERT_EQ(compiled.solids.term_bvhs.size(), 2);
  EXPECT_TRUE(compiled.solids.term_bvhs[1].unbounded_refs.empty());
  EXPECT_FALSE(compiled.solids.term_bvhs[1].nodes.empty());
}

TEST(CompiledScene, KeepsSubtrahendsOfSeparateDifferencesApart) {
  const accel::CompiledScene compiled =
      CompileSolid("s cube " + RepeatText(100, "s sphere s cube difference union 1.0 rotatex "));
  EXPECT_EQ(compiled.solids.term_bvhs.size(), 1);
  EXPECT_EQ(compiled.solids.listed_subtrahends.size(), 100);
}

TEST(CompiledScene, LimitsTermsOfLongChainOfOverlappingOperators) {
  const auto count_terms = [](const std::string& link) {
    const accel::CompiledScene compiled = CompileSolid("s cube " + RepeatText(100, link));
    return CountLeaves(compiled.solids.term_bvhs[0]);
  };
  EXPECT_LE(count_terms("s cube union s sphere difference "), 10);
  EXPECT_EQ(count_terms("s cube union s sphere 0.1 uscale difference 2.0 0.0 0.0 translate "), 101);
}

TEST(CompiledScene, SplitsOnlyBoxesOfManySlenderDiagonalSolids) {
  const auto count_boxes = [](int rod_count, const std::string& scale) {
    const std::string rod = "s cylinder 0.0 -0.5 0.0 translate " + scale + " scale ";
    const accel::CompiledScene compiled = CompileSolid(
        rod + RepeatText(rod_count - 1, "37.0 rotatex 53.0 rotatey " + rod + "union "));
    return CountLeaves(compiled.solids.term_bvhs[0]);
  };
  EXPECT_GT(count_boxes(200, "0.01 10.0 0.01"), 2000);
  EXPECT_EQ(count_boxes(200, "5.0 10.0 5.0"), 200);
  EXPECT_EQ(count_boxes(4, "0.01 10.0 0.01"), 4);
}

}  // namespace
}  // namespace tessera::test
