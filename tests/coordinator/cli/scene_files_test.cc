// Models, columns and per-frame files, through the command line.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>

#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kTriangleObj = "v 0 0 -3\nv 2 0 -3\nv 0 1 -3\nf 1 2 3\n";

// One triangle at z = −3, a camera that faces it, and one that faces away.
constexpr const char* kCameraGltf = R"({"asset": {"version": "2.0"},
  "scenes": [{"nodes": [0, 1, 2]}],
  "nodes": [{"mesh": 0, "translation": [-0.3, -0.3, -3]}, {"camera": 0, "name": "front"},
            {"camera": 1, "name": "back", "rotation": [0, 1, 0, 0]}],
  "cameras": [
    {"name": "front", "type": "perspective",
     "perspective": {"yfov": 1.5707963267948966, "aspectRatio": 2, "znear": 0.1}},
    {"name": "back", "type": "perspective", "perspective": {"yfov": 0.5, "znear": 0.1}}],
  "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
  "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3",
                 "min": [0, 0, 0], "max": [1, 1, 0]}],
  "bufferViews": [{"buffer": 0, "byteLength": 36}],
  "buffers": [{"byteLength": 36, "uri":
    "data:application/octet-stream;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA"}]})";

// Returns the center pixel of a 9x9 image, as the text "R G B".
std::string RenderCenterPixel(const TempDirectory& directory, const std::string& arguments) {
  const ProcessResult result =
      RunShell(directory, "tessera render --quiet --size 9x9 --region 4,4,1,1 --plain -o out.ppm " +
                              arguments + " && tail -n 1 out.ppm | xargs");
  EXPECT_EQ(result.exit_code, 0) << result.err;
  return result.out.substr(0, result.out.find('\n'));
}

nlohmann::json CheckFirstImage(const TempDirectory& directory, const std::string& arguments) {
  return nlohmann::json::parse(
      RunShell(directory, "tessera check --json " + arguments).out)["scenes"][0]["pictures"][0];
}

// Each test runs both in local mode and with a worker process.
class SceneFiles : public testing::TestWithParam<const char*> {
 protected:
  ProcessResult RunRender(const std::string& arguments) {
    return RunShell(directory_, fmt::format("tessera render {} {}", GetParam(), arguments));
  }

  TempDirectory directory_;
};

INSTANTIATE_TEST_SUITE_P(Modes, SceneFiles, testing::Values("", "--local-workers 1"));

TEST_P(SceneFiles, ReadsOnlyFilesOfRequestedFrames) {
  directory_.WriteFile("data.0002.csv", "red\n0.2\n");
  directory_.WriteFile("data.0010.csv", "red\n0.4\n");
  directory_.WriteFile("map.02.ppm", "P3 1 1 255 0 7 0");
  directory_.WriteFile("map.10.ppm", "P3 1 1 255 0 9 0");
  directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm", R"({ /v /u /face
    "data.####.csv" "red" column 0 get "map.##.ppm" image u v texel gety 0.0 point 1.0 0.0 1.0 })"));
  const ProcessResult result = RunRender("scene.gml --frames 2,10 --size 1x1 --plain");
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(directory_.ReadContents("a.0002.ppm"), HasSubstr("51 7 0"));
  EXPECT_THAT(directory_.ReadContents("a.0010.ppm"), HasSubstr("102 9 0"));
  EXPECT_THAT(RunRender("scene.gml --frames 2-3").err,
              AllOf(HasSubstr("scene.gml:2:5: error"), HasSubstr("data.0003.csv")));
}

TEST_P(SceneFiles, NeverReplacesFrameFilesOrModelReferences) {
  directory_.WriteFile("first.gml", MakeSphereScene("in.ppm"));
  ASSERT_EQ(RunRender("first.gml --frames 1-2").exit_code, 0);
  const std::string input = directory_.ReadContents("in.0002.ppm");
  directory_.WriteFile("scene.gml", R"("in.####.ppm" image )" + MakeMovingSphereScene("in.ppm"));
  EXPECT_EQ(RunRender("scene.gml --frames 1-2").exit_code, 1);

  directory_.WriteFile("a.mtl", "newmtl m\nmap_Kd in.0002.ppm\n");
  directory_.WriteFile("a.obj", std::string("mtllib a.mtl\nusemtl m\n") + kTriangleObj);
  EXPECT_EQ(RunRender("a.obj --size 2x2 --integrator whitted -o in.0002.ppm").exit_code, 1);
  EXPECT_EQ(directory_.ReadContents("in.0002.ppm"), input);
}

TEST_P(SceneFiles, RestrictsModelReferencesToReadableFiles) {
  directory_.WriteFile("outside.mtl", "newmtl m\n");
  directory_.WriteFile("inside/a.obj", std::string("mtllib ../outside.mtl\n") + kTriangleObj);
  const std::string arguments = "inside/a.obj --size 2x2 --integrator whitted";
  EXPECT_THAT(RunRender(arguments).err, HasSubstr("outside the directories"));
  EXPECT_EQ(RunRender(arguments + " -I .").out, "a.png\n");
}

TEST(ModelScene, CheckReportsTrianglesAndBounds) {
  const TempDirectory directory;
  directory.WriteFile("part.obj", kTriangleObj);
  EXPECT_THAT(RunShell(directory, "tessera check part.obj").out,
              AllOf(HasSubstr("part.obj: part.png: 1280x720, depth 8"),
                    HasSubstr("triangles 1, bounds (0 0 3) to (2 1 3), meshes ")));
}

TEST(ModelScene, UsesVerticalFieldOfViewOfNamedCamera) {
  const TempDirectory directory;
  directory.WriteFile("shot.gltf", kCameraGltf);
  const nlohmann::json image = CheckFirstImage(directory, "shot.gltf");
  EXPECT_EQ(image["width"], 1440);
  EXPECT_NEAR(image["fov"].get<double>(), 126.8699, 1e-4);
  const std::string arguments = "shot.gltf --integrator whitted --environment none";
  EXPECT_NE(RenderCenterPixel(directory, arguments), "0 0 0");
  EXPECT_EQ(RenderCenterPixel(directory, arguments),
            RenderCenterPixel(directory, arguments + " --gamma srgb"));
  EXPECT_EQ(RenderCenterPixel(directory, arguments + " --camera back"), "0 0 0");
  EXPECT_THAT(RunShell(directory, "tessera check shot.gltf --camera side").err,
              HasSubstr(R"(no camera named "side"; the model has "front", "back")"));
}

TEST(ModelScene, HasDefaultEnvironmentUnlessDisabled) {
  const TempDirectory directory;
  directory.WriteFile("part.obj", kTriangleObj);
  EXPECT_GT(CheckFirstImage(directory, "part.obj")["texture_bytes"], 0);
  EXPECT_EQ(CheckFirstImage(directory, "part.obj --environment none")["texture_bytes"], 0);
}

TEST(SceneOverrides, RejectsOptionsThatWouldHaveNoEffect) {
  const TempDirectory directory;
  directory.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  directory.WriteFile("sky.ppm", "P3 1 1 255 10 20 30");
  const auto check = [&](const std::string& arguments) {
    return RunShell(directory, "tessera check scene.gml " + arguments).err;
  };
  EXPECT_THAT(check("--camera a"), HasSubstr("--camera needs a glTF file"));
  EXPECT_THAT(check("--environment-strength 2"), HasSubstr("needs an environment"));
  EXPECT_THAT(check("--environment-strength 2 --environment sky.ppm"), Not(HasSubstr("error")));
  EXPECT_THAT(check("--shutter-steps 4"), HasSubstr("--shutter"));
}

}  // namespace
}  // namespace tessera::test
