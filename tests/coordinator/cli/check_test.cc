#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "common/system/file_io.h"
#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using Json = nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// Runs `tessera check` on `scene`, and returns its standard error, which is empty on success.
std::string CheckScene(const std::string& scene, const Command& options = {}) {
  const TempDirectory directory;
  directory.WriteFile("a.gml", scene);
  const ProcessResult result =
      RunCommand(directory, Command{"tessera", "check", "a.gml"} + options);
  EXPECT_EQ(result.exit_code, result.err.empty() ? 0 : 1) << scene;
  return result.err;
}

// Returns a program that binds `p` to white, and renders `solid` with `lights`.
std::string MakeProgram(const std::string& solid, const std::string& lights = "") {
  return fmt::format("1.0 1.0 1.0 point /p p [ {} ] {} 1 90.0 8 8 \"a.ppm\" render", lights, solid);
}

TEST(Check, ListsImagesAndContinuesAfterError) {
  const TempDirectory directory;
  directory.WriteFile("invalid.gml", "1 addi");
  directory.WriteFile("valid.gml", MakeSphereScene("a.png"));
  const ProcessResult result = RunShell(directory, "tessera check invalid.gml valid.gml");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, StartsWith("invalid.gml:1:3: error:"));
  EXPECT_EQ(result.out, "valid.gml: a.png: 24x18, depth 1, fov 90, primitives 1, lights 0\n");
  EXPECT_EQ(directory.ListFiles().size(), 2);
}

TEST(Check, EvaluatesShaderOnEachFace) {
  const std::string three_face_shader = "{ /v /u /face [ p p p ] face get 1.0 0.0 1.0 }";
  EXPECT_EQ(CheckScene(MakeProgram(three_face_shader + " cylinder")), "");
  EXPECT_THAT(
      CheckScene(MakeProgram(three_face_shader + " /f f sphere f cube union")),
      AllOf(HasSubstr("`get` expects an index"), HasSubstr("with face 3, u 0.5 and v 0.5")));
}

TEST(Check, EvaluatesShaderAtUvBoundsAndBeyondThemOnPlane) {
  const std::string striped_shader = "{ /v /u /face [ p p ] v floor 2 modi get 1.0 0.0 1.0 }";
  EXPECT_EQ(CheckScene(MakeProgram(striped_shader + " sphere")), "");
  EXPECT_THAT(CheckScene(MakeProgram(striped_shader + " plane")), HasSubstr("but found -1"));
  EXPECT_THAT(
      CheckScene(MakeProgram("{ /v /u /face [ p p ] v 2.1 mulf floor get 1.0 0.0 1.0 } sphere")),
      HasSubstr("but found 2"));
}

TEST(Check, EvaluatesEachClosureOfShader) {
  EXPECT_THAT(CheckScene("{ /c { /v /u /face c 1.0 0.0 1.0 } sphere } /makeSphere " +
                         MakeProgram("p makeSphere apply 7 makeSphere apply union")),
              HasSubstr("must return color, kd, ks and n"));
}

TEST(Check, EvaluatesPaintAndBackgroundButNotOverriddenShader) {
  const std::string painted_sphere = "{ } sphere { 1.0 0.0 1.0 } paint";
  EXPECT_EQ(CheckScene(MakeProgram(painted_sphere, "{ } background")), "");
  EXPECT_THAT(CheckScene(MakeProgram(painted_sphere + " { oops } paint")), HasSubstr("`oops`"));
  EXPECT_THAT(CheckScene(MakeProgram(painted_sphere, "{ getx } background")),
              HasSubstr("a background function"));
}

TEST(Check, StrictRejectsExtensionsInUnreachableCode) {
  for (const char* name : {"frame", "time", "camera", "background", "glass", "finish", "paint",
                           "image", "texel", "powf", "expf", "logf", "atan2", "noise", "preview"}) {
    EXPECT_THAT(CheckScene(fmt::format("{{ \"a\" {} }}", name), {"--strict"}),
                StartsWith(fmt::format("a.gml:1:7: error: `{}` is an extension", name)));
    EXPECT_EQ(CheckScene(fmt::format("1 /{0} {{ \"a\" {0} }} apply", name), {"--strict"}), "");
  }
}

TEST(Check, StrictEnforcesContestGrammar) {
  for (const char* text : {"1.", ".5", "-.5", "1.e3", "1e+3", "1 /é"}) {
    EXPECT_EQ(CheckScene(text), "");
    EXPECT_THAT(CheckScene(text, {"--strict"}), HasSubstr("in contest GML")) << text;
  }
  EXPECT_EQ(
      CheckScene("\uFEFF% é\r\n#define A -1.5E-3 2e4\r\nA /* x */ " + MakeSphereScene("é.ppm"),
                 {"--strict"}),
      "");
}

TEST(Check, PrintsSingleJsonDocumentDespiteErrors) {
  const TempDirectory directory;
  directory.WriteFile("valid \"é\".gml", MakeSphereScene("a.png"));
  directory.WriteFile("a:1: error: \xE9.gml", MakeSphereScene("b.png") + "  1 addi");
  directory.WriteFile("surface.gml", "\n" + MakeSphereScene("c.png", "{ oops }"));
  const ProcessResult result =
      RunCommand(directory, {"tessera", "check", "--json", "valid \"é\".gml",
                             "a:1: error: \xE9.gml", "absent.gml", "surface.gml"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(result.err, "");
  const Json scenes = Json::parse(result.out).at("scenes");
  ASSERT_EQ(scenes.size(), 4);
  EXPECT_EQ(scenes[0], Json::parse(R"({"file": "valid \"é\".gml", "ok": true, "error": null,
      "pictures": [{"name": "a.png", "width": 24, "height": 18, "depth": 1, "fov": 90.0,
                    "primitives": 1, "lights": 0, "frame": 0, "triangles": 0,
                    "bounds": [[-1, -1, 1], [1, 1, 3]], "mesh_bytes": 0, "texture_bytes": 0}]})"));

  EXPECT_EQ(scenes[1]["ok"], false);
  EXPECT_EQ(scenes[1]["pictures"].size(), 1);
  const Json& error = scenes[1]["error"];
  EXPECT_EQ(error["file"], "a:1: error: \uFFFD.gml");
  EXPECT_EQ(error["line"], 2);
  EXPECT_EQ(error["column"], 5);
  EXPECT_EQ(error["message"],
            "`addi` expects `integer integer`, but the stack has only 1 of those 2 values");
  EXPECT_THAT(error["text"].get<std::string>(), HasSubstr("\n    1 addi\n"));

  EXPECT_EQ(scenes[2]["error"]["message"], "cannot read absent.gml: No such file or directory");
  EXPECT_EQ(scenes[2]["error"]["line"], nullptr);
  EXPECT_EQ(scenes[3]["error"]["line"], 2);
}

TEST(Check, ReportsTimeLimitInJsonForEachScene) {
  const TempDirectory directory;
  for (const char* name : {"a.gml", "b.gml"}) {
    directory.WriteFile(name, "{ /f f f apply } /f f f apply");
  }
  const ProcessResult result =
      RunShell(directory, "tessera check --json --time-limit 1 --limit-factor 64 a.gml b.gml");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(result.err, "");
  const Json scenes = Json::parse(result.out).at("scenes");
  ASSERT_EQ(scenes.size(), 2);
  for (const Json& scene : scenes) {
    EXPECT_EQ(scene["error"]["message"], "stopped at the time limit of 1 s");
  }
}

TEST(Grading, RunsDocumentedScript) {
  const std::string page = sys::ReadFile(GetSourceDirectory() / "docs/grading.md", 1 << 20).value();
  const size_t start = page.find("```sh\n", page.find("## Comparing images")) + 6;
  const TempDirectory directory;
  directory.WriteFile("model.gml", MakeSphereScene("model.ppm"));
  directory.WriteFile("class/Ana María/scene.gml", MakeSphereScene("mine.ppm"));
  directory.WriteFile("class/ben/scene.gml",
                      MakeSphereScene("a.ppm", "{ /v /u /face 1.0 0.0 0.0 point 1.0 0.0 1.0 }"));
  directory.WriteFile("class/cai/scene.gml", "1 addi");
  directory.WriteFile("class/dee/scene.gml", "% nothing yet");
  directory.WriteFile("class/eve/scene.gml", "#include \"../../model.gml\"");
  directory.WriteFile("class/fay/scene.gml", "#include \"../ben/scene.gml\"");
  std::filesystem::create_directory(directory / "class/gus");
  std::filesystem::create_symlink(directory / "model.gml", directory / "class/gus/scene.gml");
  const ProcessResult result =
      RunShell(directory, page.substr(start, page.find("```", start) - start));
  EXPECT_THAT(result.out, testing::MatchesRegex(
                              "Ana María\tinf\nben\t[12][0-9][.][0-9]+\ncai\tfailed\n"
                              "dee\tno image\neve\tfailed\nfay\tfailed\ngus\tsymbolic link\n"))
      << result.err;
  EXPECT_THAT(directory.ReadContents("grades/cai/log.txt"), HasSubstr("`addi` expects"));
}

}  // namespace
}  // namespace tessera::test
