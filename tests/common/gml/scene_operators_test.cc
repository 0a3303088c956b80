#include <gmock/gmock.h>

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/scene/serialization.h"
#include "coordinator/job/evaluator.h"
#include "tests/support/gml.h"

namespace tessera::test {
namespace {

using scene::CsgNodeType;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

constexpr const char* kPrelude = R"({ /v /u /face 1.0 1.0 1.0 point 1.0 0.0 1.0 } /white
  [ 0.0 0.0 0.0 point 1.0 0.0 0.0 point 0.0 1.0 0.0 point 1.0 1.0 0.0 point ] /corners
  corners [ 0 1 2  1 3 2 ] white mesh /quad )";

IncludeFiles GetFiles() {
  return {{"sky.ppm", "P3 2 1 255  51 51 51  255 255 255"},
          {"triangle.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"},
          {"table.csv", "x,y\n1,2.5\n3,4\n"}};
}

std::string MakeProgram(const std::string& solid, const std::string& lights = "") {
  return fmt::format(R"({} 0.0 0.0 0.0 point [ {} ] {} 1 90.0 8 8 "a.exr" render)", kPrelude,
                     lights, solid);
}

job::RenderRequest EvaluateScene(const std::string& solid, const std::string& lights = "",
                                 const proto::JobOptions& options = {}) {
  return EvaluateFirstRequest(MakeProgram(solid, lights), options, GetFiles());
}

std::string GetRenderError(const std::string& program_text, const proto::JobOptions& options = {}) {
  const auto program = CompileGml(program_text, GetFiles());
  return GetMessage(program.ok() ? job::CheckFirstFrame(**program, options) : program.status());
}

absl::StatusOr<scene::Scene> RoundTrip(const scene::Scene& scene) {
  const scene::SceneAssets assets = scene::CollectAssets(scene);
  return scene::DeserializeScene(scene::SerializeScene(scene), assets.textures, assets.meshes);
}

proto::JobOptions MakeShutterOptions(uint32_t step_count) {
  proto::JobOptions options;
  options.set_frames_per_second(1);
  options.mutable_scene_overrides()->set_shutter(0.5);
  options.mutable_scene_overrides()->set_shutter_step_count(step_count);
  return options;
}

// Returns the id of each solid, from left to right.
std::vector<uint32_t> ListSolidIds(const std::string& solid, int64_t frame_number) {
  proto::JobOptions options;
  options.mutable_settings()->add_passes(proto::ID);
  const auto program = CompileGml(MakeProgram(solid)).value();
  const auto request = job::Evaluator(*program, options, {frame_number}).EvaluateNextRequest();
  const scene::Scene& scene = request.value()->scene->scene();
  std::vector<std::vector<uint32_t>> ids_by_node;
  for (const scene::CsgNode& node : scene.csg_nodes) {
    const auto& offsets = scene.id_offsets.at(ids_by_node.size());
    const scene::CsgChildren children = GetChildren(node);
    std::vector<uint32_t> ids(children.empty() ? 1 : 0, offsets[0]);
    for (size_t side = 0; side < children.size(); ++side) {
      for (const uint32_t id : ids_by_node[children[side]]) ids.push_back(id + offsets[side]);
    }
    ids_by_node.push_back(std::move(ids));
  }
  return ids_by_node.back();
}

TEST(ValueOperators, ConvertNumbersAndReadFiles) {
  EXPECT_EQ(EvaluateGml("3 to-real 2.5 to-real"), "3.0 2.5");
  EXPECT_THAT(EvaluateGml("true to-real"), HasSubstr("`to-real` expects a real"));
  EXPECT_EQ(EvaluateGml(R"("sky.ppm" image /t t dimensions t 0.25 0.5 alpha)", GetFiles()),
            "2 1 1.0");
  EXPECT_EQ(EvaluateGml(R"("table.csv" "y" column { { "table.csv" "x" column } apply } apply)",
                        GetFiles()),
            "[2.5 4.0] [1.0 3.0]");
}

TEST(ValueOperators, CanBeRebound) {
  EXPECT_EQ(EvaluateGml(R"(1 /model 2 /column 3 /print "a" model "a" "b" column print)"),
            R"("a" 1 "a" "b" 2 3)");
}

TEST(SceneOperators, RejectInvalidOperands) {
  for (const auto& [code, message] : std::vector<std::pair<std::string, std::string>>{
           {"corners [ 0 1 ] white mesh", "3 indices for each triangle, but found 2"},
           {"corners [ 0 1 2 0 1 4 ] white mesh", "4 points, but found 4 in triangle 1"},
           {"corners [ 0 1 -1 ] white mesh", "found -1 in triangle 0"},
           {"corners [ 0 1 2.0 ] white mesh", "integers, but found the real 2.0 at index 2"},
           {"[ 0.0 0.0 divf 0.0 0.0 point ] [ ] white mesh", "infinity or NaN at index 0"},
           {"white cube quad 2.0 uscale white cone union difference", "a mesh or a model"},
           {R"("triangle.obj" model "a" label white cube intersect)", "a mesh or a model"},
           {"quad [ 1.0 ] transform", "12 reals, in 3 rows of 4, but found an array of 1"},
           {"quad -1.0 0.0 0.0 point emission", "no negative component"},
           {"-1.0 1.0 lens", "a radius of at least 0"},
           {"0.1 0.0 lens", "a focus distance above 0"},
           {"0.0 orthographic", "a height above 0"},
           {"0 pathtracer", "at least 1 sample"},
           {R"("a" /name name model)", "string literal"},
           {R"("a" /name "table.csv" name column)", "string literals"}}) {
    EXPECT_THAT(EvaluateGml(kPrelude + code, GetFiles()), HasSubstr(message)) << code;
  }
  EXPECT_THAT(GetRenderError(MakeProgram("quad", "1 pathtracer 2 pathtracer")),
              HasSubstr("one pathtracer, but found two"));
  EXPECT_THAT(
      GetRenderError(MakeProgram("quad", R"({ } background "sky.ppm" image 0.0 1.0 environment)")),
      HasSubstr("but found both"));
}

TEST(SceneOperators, TransformEqualsScaleAndTranslate) {
  EXPECT_EQ(EvaluateScene("quad [ 2.0 0.0 0.0 5.0 0.0 3.0 0.0 6.0 0.0 0.0 4.0 7.0 ] transform")
                .scene->digest(),
            EvaluateScene("quad 2.0 3.0 4.0 scale 5.0 6.0 7.0 translate").scene->digest());
  EXPECT_EQ(EvaluateScene("quad [ 1.0 1.0 0.0 0.0 1.0 1.0 0.0 0.0 0.0 0.0 1.0 0.0 ] transform")
                .scene->scene()
                .csg_nodes.back()
                .type,
            CsgNodeType::kEmpty);
}

TEST(SceneSerialization, PreservesMeshesMaterialsAndCameras) {
  const job::RenderRequest request = EvaluateScene(
      R"(quad { /v /u /p p u v } material 1.0 2.0 3.0 point emission "lamp" label
         "triangle.obj" model union quad union)",
      R"(7 pathtracer 0.25 4.0 lens 3.0 orthographic "sky.ppm" image 30.0 2.0 environment)");
  EXPECT_EQ(request.header.layout.settings().sample_count(), 7);
  const scene::Scene scene = RoundTrip(request.scene->scene()).value();
  EXPECT_EQ(scene::SerializeScene(scene), scene::SerializeScene(request.scene->scene()));
  EXPECT_EQ(scene.integrator, scene::IntegratorType::kPath);
  EXPECT_EQ(scene.camera.lens_radius, 0.25);
  EXPECT_EQ(scene.camera.focus_distance, 4);
  EXPECT_EQ(scene.camera.orthographic_height, 3);
  EXPECT_EQ(scene.environment.value().rotation_degrees, 30);
  EXPECT_EQ(scene.environment.value().strength, 2);
  EXPECT_THAT(scene.emissions, ElementsAre(math::Vector3{1, 2, 3}));
  EXPECT_THAT(scene.labels, ElementsAre("lamp"));
  EXPECT_EQ(scene::CountTriangles(scene), 5);
  EXPECT_THAT(scene::CollectAssets(scene).meshes, SizeIs(2));
}

TEST(SceneSerialization, RejectsInvalidTriangleGeometry) {
  const scene::Scene valid = EvaluateScene("quad white cube union").scene->scene();
  EXPECT_TRUE(absl::IsDataLoss(scene::DeserializeScene(scene::SerializeScene(valid)).status()));

  scene::Scene difference = valid;
  difference.csg_nodes.back().type = CsgNodeType::kDifference;
  EXPECT_TRUE(absl::IsDataLoss(RoundTrip(difference).status()));

  scene::Scene missing_material = valid;
  model::PosedModel model = *valid.models[0];
  model.instances[0].material_index = 1;
  missing_material.models[0] = std::make_shared<model::PosedModel>(model);
  EXPECT_TRUE(absl::IsDataLoss(RoundTrip(missing_material).status()));
}

TEST(SolidIds, AreDistinctAndIndependentOfOtherSolids) {
  const std::string solid = R"(white sphere /ball  ball ball 1.0 0.0 0.0 translate union /pair
    frame 0 eqi { pair } { white cube pair union } if
    pair 0.0 1.0 0.0 translate union quad union)";
  const std::vector<uint32_t> first = ListSolidIds(solid, 0);
  const std::vector<uint32_t> second = ListSolidIds(solid, 1);
  EXPECT_THAT(std::set(second.begin(), second.end()), SizeIs(6));
  EXPECT_EQ(first, std::vector(second.begin() + 1, second.end()));
}

TEST(MotionBlur, EvaluatesStratifiedTimes) {
  const job::RenderRequest request =
      EvaluateScene("quad time 0.0 0.0 translate", "", MakeShutterOptions(4));
  EXPECT_EQ(request.header.layout.settings().sample_count(), 4);
  const scene::Scene scene = RoundTrip(request.scene->scene()).value();
  std::vector<double> times;
  times.reserve(GetShutterStepCount(scene));
  for (size_t index = 0; index < GetShutterStepCount(scene); ++index) {
    times.push_back(GetShutterStep(scene, index).transforms.at(0).rows[0].offset);
  }
  EXPECT_THAT(times, ElementsAre(0.3125, 0.0625, 0.4375, 0.1875));
}

TEST(MotionBlur, SharesEqualStepsAndMeshes) {
  EXPECT_EQ(EvaluateScene("quad", "", MakeShutterOptions(4)).scene->digest(),
            EvaluateScene("quad").scene->digest());
  const job::RenderRequest request =
      EvaluateScene("time 0.25 lessf { quad 2.0 uscale } { quad } if", "", MakeShutterOptions(4));
  const scene::Scene& scene = request.scene->scene();
  ASSERT_THAT(scene.shutter_steps, SizeIs(3));
  EXPECT_EQ(scene.shutter_steps[0], scene.shutter_steps[2]);
  EXPECT_EQ(scene.shutter_steps[0]->models[0]->meshes[0], scene.models[0]->meshes[0]);
}

TEST(MotionBlur, RejectsRenderCallsThatDependOnTime) {
  const std::string call = R"(0.0 0.0 0.0 point [ ] quad 1 90.0 size 8 "a" render)";
  for (const std::string& code :
       {"time 100.0 mulf floor 1 addi /size " + call,
        "8 /size time 0.1 lessf { " + call + " } { } if",
        fmt::format("8 /size {0} time 0.1 lessf {{ }} {{ {0} }} if", call)}) {
    EXPECT_THAT(GetRenderError(kPrelude + code, MakeShutterOptions(4)),
                HasSubstr("must not depend on `time`"))
        << code;
  }
  EXPECT_THAT(GetRenderError(MakeProgram("quad 0.4 time subf sqrt uscale"), MakeShutterOptions(4)),
              AllOf(HasSubstr("`sqrt` expects"), HasSubstr("at time 0.4375")));
}

}  // namespace
}  // namespace tessera::test
