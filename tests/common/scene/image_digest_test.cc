#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "common/base/renderer_revision.h"
#include "common/gml/frontend/standard_library.h"
#include "coordinator/job/evaluator.h"
#include "tests/common/textured_scene.h"
#include "tests/support/gml.h"
#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

std::string ComputeDigest(const std::string& scene) {
  return EvaluateFirstRequest(scene, {},
                              {{"gray.ppm", kGrayTexture},
                               {"std.ins", std::string(gml::GetStandardLibrarySource())},
                               {"unused.ppm", "P3 1 1 1  0 1 0"},
                               {"unused.ins", "1 /one { one } /get-one"}})
      .header.digest;
}

// Every `@` is a position at which a binding may be inserted.
constexpr const char* kSceneTemplate = R"(
  @ 0.25 /red @ "gray.ppm" image /texture @
  { @ /x @ { @ /y @ x y mulf red addf } @ } /make-scale @
  { @ /green @ 0.5 /blue @
    { @ /v @ /u /face @
      u 0.5 lessf { @ u green make-scale apply apply /r @ r green blue point @ }
                  { @ [ @ texture red ] /pair @ pair 0 get u v texel } if
      @ 1.0 0.0 1.0 @ } @ } /make-surface @
  1.0 1.0 1.0 point [ { @ /direction @ red red red point } background ]
  0.75 make-surface apply sphere 0.0 0.0 2.0 translate 1 90.0 8 8 "a.exr" render)";

// Replaces the `@` at `position` with `text`, and removes the others.
std::string InsertAt(size_t position, const std::string& text) {
  std::string scene = kSceneTemplate;
  scene.insert(position, "\n" + text + "\n");
  std::erase(scene, '@');
  return scene;
}

TEST(ImageDigest, IgnoresUnusedCodeAtAnyPosition) {
  const std::string expected = ComputeDigest(InsertAt(0, ""));
  const std::string scene = kSceneTemplate;
  for (const char* unused :
       {"1 /unused", "\"text\" /unused", "% comment", "#define UNUSED 1", "#include \"unused.ins\"",
        "\"unused.ppm\" image /unused", "{ 1 0 divi missing } /unused",
        "[ 1.0 2.0 addf 0.5 0.5 point [ frame time ] ] /unused",
        "2 /first { first } /second [ first second ] /third"}) {
    for (size_t position = scene.find('@'); position != std::string::npos;
         position = scene.find('@', position + 1)) {
      ASSERT_EQ(ComputeDigest(InsertAt(position, unused)), expected) << InsertAt(position, unused);
    }
  }
}

TEST(ImageDigest, IgnoresOrderAndNamesOfBindings) {
  const std::string expected = ComputeDigest("0.1 /a 0.2 /b" + MakeFlatScene("a b b point", "a"));
  for (const std::string& scene :
       {"0.2 /b 0.1 /a" + MakeFlatScene("a b b point", "a"),
        "0.1 /x 0.2 /y" + MakeFlatScene("x y y point", "a"),
        "#include \"std.ins\"\n0.1 /a 0.2 /b" + MakeFlatScene("a b b point", "a"),
        "0.9 /a 0.2 /b 0.1 /a" + MakeFlatScene("a b b point", "a"),
        "0.1 /a { /b" + MakeFlatScene("a b b point", "a") + "} /f 0.2 f apply",
        "0.1 /a 0.2 /b 0.3 /c" + MakeFlatScene("{ c b } /unused a b b point", "a")}) {
    EXPECT_EQ(ComputeDigest(scene), expected) << scene;
  }
  EXPECT_NE(ComputeDigest("0.1 /b 0.2 /a" + MakeFlatScene("a b b point", "a")), expected);
}

TEST(ImageDigest, DependsOnVariableThatNestedFunctionCaptures) {
  EXPECT_NE(ComputeDigest(MakeFlatScene("{ u } apply u v point", "a")),
            ComputeDigest(MakeFlatScene("{ v } apply u v point", "a")));
}

TEST(ImageDigest, DependsOnRendererRevision) {
  const job::RenderRequest request = EvaluateFirstRequest(MakeSphereScene("ball.ppm"));
  EXPECT_EQ(request.header.digest,
            job::ComputeImageDigest(*request.scene, request.header, kRendererRevision));
  EXPECT_NE(request.header.digest,
            job::ComputeImageDigest(*request.scene, request.header, kRendererRevision - 1));
}

// The expected digest is that of an image rendered at revision 1. If it changes, `--resume` renders
// all stored images again. The scene has every type of node and light, and spans several chunks.
TEST(ImageDigest, MatchesStoredImage) {
  const job::RenderRequest request = EvaluateFirstRequest(R"(
    { /v /u /face u v 0.5 point 1.0 0.0 1.0 } /s
    0.1 0.2 0.3 point
    [ 1.0 -1.0 1.0 point 0.5 0.5 0.5 point light  0.0 3.0 0.0 point 0.1 0.2 0.3 point pointlight
      0.0 3.0 1.0 point 0.0 0.0 2.0 point 0.3 0.2 0.1 point 20.0 2.0 spotlight  { } background
      1.0 2.0 -5.0 point 0.0 0.0 0.0 point 0.0 1.0 0.0 point camera ]
    s sphere 0.0 uscale s cube s cone difference s cylinder s plane intersect union union
    { /p p 1.0 0.0 1.0 } paint 30.0 rotatey)" + RepeatText(3000, " 0.9 1.5 glass 0.2 0.3 finish") +
                                                          R"( 1 60.0 8 6 "a.ppm" render)");
  EXPECT_EQ(job::ComputeImageDigest(*request.scene, request.header, 1),
            "f4c3c392cc9273265d9199044c06dd7dfbe846e7e69d5e89079736b120ccd083");
}

// Tessera 0.1.0 wrote release_ball.ppm from the same scene.
TEST(ImageDigest, ResumeReplacesImageOfReleaseButNotAfterUnusedBinding) {
  const TempDirectory directory;
  std::filesystem::copy_file(GetSourceDirectory() / "tests/regressions/release_ball.ppm",
                             directory / "ball.ppm");
  const auto resume_render = [&](const std::string& scene) {
    directory.WriteFile("scene.gml", scene);
    const ProcessResult result = RunShell(directory, "tessera render scene.gml --resume");
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.err;
  };
  EXPECT_THAT(resume_render(MakeSphereScene("ball.ppm")), testing::HasSubstr("rendered 1 "));
  EXPECT_THAT(directory.ReadContents("ball.ppm"),
              testing::HasSubstr(EvaluateFirstRequest(MakeSphereScene("ball.ppm")).header.digest));

  const std::string scene = "0.5 /gray" + MakeFlatScene("gray gray gray point", "ball.ppm");
  EXPECT_THAT(resume_render(scene), testing::HasSubstr("rendered 1 "));
  EXPECT_THAT(resume_render("1 /unused " + scene), testing::HasSubstr("rendered 0 "));
}

}  // namespace
}  // namespace tessera::test
