#include "common/scene/serialization.h"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "common/gml/vm/interpreter.h"
#include "tests/support/gml.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

std::string SerializeProgram(const std::string& source) {
  return scene::SerializeScene(EvaluateFirstRequest(source).scene->scene());
}

TEST(SceneSerialization, RoundTrips) {
  const std::string bytes = SerializeProgram(MakeVariedScene());
  const absl::StatusOr<scene::Scene> scene = scene::DeserializeScene(bytes);
  ASSERT_TRUE(scene.ok());
  EXPECT_EQ(scene::SerializeScene(*scene), bytes);
}

TEST(SceneSerialization, OmitsCommentsUnusedValuesAndOutputName) {
  const std::string expected = SerializeProgram(MakeVariedScene());
  EXPECT_EQ(SerializeProgram("% a comment\n\"string\" /unused { 1 2 } /too\n" +
                             MakeVariedScene("other.ppm")),
            expected);
  EXPECT_NE(SerializeProgram(MakeSphereScene("a", "{ 1.0 }")),
            SerializeProgram(MakeSphereScene("a", "{ 2.0 }")));
}

TEST(SceneSerialization, StoresSharedSubtreeOnce) {
  const std::string doubled = RepeatText(20, "/s s s 1.0 0.0 0.0 translate union ");
  EXPECT_LT(
      SerializeProgram("0.0 0.0 0.0 point [ ] { } cube " + doubled + "1 90.0 8 8 \"a\" render")
          .size(),
      3000);
}

TEST(SceneSerialization, StoresOnlyCapturedValues) {
  const std::string table = "[ " + RepeatText(10'000, "1.5 ") + "] /table ";
  EXPECT_LT(SerializeProgram(table + MakeSphereScene("a")).size(), 500);
  EXPECT_GT(SerializeProgram(table + MakeSphereScene("a", "{ table }")).size(), 10'000);
}

TEST(SceneSerialization, HandlesMillionNestedArrays) {
  const std::string nested_arrays =
      "{ /self /n /a n 0 eqi { a } { [ a ] n 1 subi self self apply } if } /f 0 1000000 f f apply "
      "/deep ";
  const absl::StatusOr<scene::Scene> scene =
      scene::DeserializeScene(SerializeProgram(nested_arrays + MakeSphereScene("a", "{ deep }")));
  ASSERT_TRUE(scene.ok());
  EXPECT_EQ(scene->shaders.heap_objects.size(), 1'000'001);
}

// No limit counts either construct, so a short message could request unbounded work with them.
TEST(SceneSerialization, RejectsRepeatedClosureAndTransformChain) {
  const scene::Scene valid = EvaluateFirstRequest(MakeSphereScene("a", "{ { } }")).scene->scene();
  ASSERT_TRUE(scene::DeserializeScene(scene::SerializeScene(valid)).ok());

  scene::Scene repeated_closure = valid;
  std::vector<gml::Instruction>& code = repeated_closure.shaders.functions.front().code;
  ASSERT_EQ(code.front().opcode, gml::Opcode::kClosure);
  code.insert(code.begin(), code.front());
  EXPECT_FALSE(scene::DeserializeScene(scene::SerializeScene(repeated_closure)).ok());

  scene::Scene transform_chain = valid;
  ASSERT_EQ(valid.csg_nodes.back().type, scene::CsgNodeType::kTransformed);
  transform_chain.csg_nodes.push_back(valid.csg_nodes.back());
  ++transform_chain.csg_nodes.back().first_operand;
  EXPECT_FALSE(scene::DeserializeScene(scene::SerializeScene(transform_chain)).ok());
}

TEST(SceneSerialization, RestoresDielectricsAndFinishes) {
  const scene::Scene scene = scene::DeserializeScene(SerializeProgram(R"(0.0 0.0 0.0 point [ ]
      { } cube 0.1 0.2 finish 0.9 1.5 glass 0.3 0.4 finish 1 90.0 8 8 "a" render)"))
                                 .value();
  ASSERT_EQ(scene.csg_nodes.size(), 4);
  const scene::Dielectric& dielectric = scene.dielectrics.at(scene.csg_nodes[2].second_operand);
  EXPECT_EQ(dielectric.transmission, 0.9);
  EXPECT_EQ(dielectric.ior, 1.5);
  const scene::Finish& finish = scene.finishes.at(scene.csg_nodes[3].second_operand);
  EXPECT_EQ(finish.ambient, 0.3);
  EXPECT_EQ(finish.reflectance, 0.4);
}

TEST(SceneSerialization, RejectsShaderOfWrongKind) {
  scene::Scene scene = EvaluateFirstRequest(MakeSphereScene("a")).scene->scene();
  scene.background_shader = 0;
  EXPECT_TRUE(absl::IsDataLoss(scene::DeserializeScene(scene::SerializeScene(scene)).status()));

  scene.shaders.closures.at(0).kind = gml::ShaderKind::kBackground;
  EXPECT_TRUE(absl::IsDataLoss(scene::DeserializeScene(scene::SerializeScene(scene)).status()));
}

TEST(SceneSerialization, CorruptSceneIsRejectedOrSafeToRun) {
  const std::string valid_bytes = SerializeProgram(MakeSphereScene(
      "a",
      "[ 1.0 2.0 3.0 point { 1 } ] /t { /v /u /f v 0.5 lessf { [ t 0 get ] 0 get } { "
      "t 1 get apply { u } } if 1.0 0.0 1.0 }"));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int rejected_count = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string bytes = valid_bytes;
    bytes[random() % bytes.size()] = static_cast<char>(random() % 70);
    const absl::StatusOr<scene::Scene> scene = scene::DeserializeScene(bytes);
    rejected_count += scene.ok() ? 0 : 1;
    if (!scene.ok() || scene->shaders.closures.empty()) continue;
    gml::Interpreter interpreter(scene->shaders.functions);
    for (const double v : {0.0, 1.0}) interpreter.RunShader(scene->shaders[0], {0, 0, v});
  }
  EXPECT_GT(rejected_count, 2'000);
  EXPECT_LT(rejected_count, 18'000);
}

}  // namespace
}  // namespace tessera::test
