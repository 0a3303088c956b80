#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

// Each test runs both in local mode and with worker processes.
class Render : public testing::TestWithParam<const char*> {
 protected:
  static std::string MakeCommandLine(const std::string& options) {
    return fmt::format("exec tessera render scene.gml --out-dir out {} {}", GetParam(), options);
  }
  ProcessResult RenderScene(const std::string& scene, const std::string& options = "") {
    directory_.WriteFile("scene.gml", scene);
    return RunShell(directory_, MakeCommandLine(options));
  }
  std::vector<std::string> ListOutputFiles() const { return directory_.ListFiles("out"); }

  TempDirectory directory_;
};

INSTANTIATE_TEST_SUITE_P(, Render, testing::Values("", "--local-workers 2"),
                         [](const auto& mode) { return mode.index == 0 ? "Local" : "Workers"; });

TEST_P(Render, SelectsFormatByFileExtension) {
  const ProcessResult result = RenderScene(MakeSphereScene("a.ppm") + MakeSphereScene("sub/b.png") +
                                           MakeSphereScene("c.EXR") + MakeSphereScene("d"));
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.out, "out/a.ppm\nout/sub/b.png\nout/c.EXR\nout/d\n");
  EXPECT_THAT(directory_.ReadContents("out/sub/b.png"), StartsWith("\x89PNG"));
  EXPECT_THAT(directory_.ReadContents("out/c.EXR"), StartsWith("\x76\x2F\x31\x01"));
  EXPECT_THAT(directory_.ReadContents("out/d"),
              AllOf(StartsWith("P6\n"), HasSubstr("\n24 18\n255\n")));
}

TEST_P(Render, RoundsToNearestByte) {
  ASSERT_EQ(RenderScene(MakeSphereScene("a", "{ 0.5 2.0 0.0019 point 1.0 0.0 1.0 }"), "--size 1x1")
                .exit_code,
            0);
  EXPECT_THAT(directory_.ReadContents("out/a"),
              testing::EndsWith(std::string("\n1 1\n255\n\x80\xFF\0", 12)));
}

TEST_P(Render, OptionsOverrideRenderArguments) {
  const auto make_scene = [](const std::string& render_arguments) {
    return fmt::format("{} 0.2 0.2 0.2 point lights scene {} \"a.ppm\" render", kVariedSolids,
                       render_arguments);
  };
  ASSERT_EQ(RenderScene(make_scene("1 40.0 50 30"), "-o expected.png").exit_code, 0);
  directory_.WriteFile("lib/view.ins", "#define VIEW DEPTH 90.0 0 9999999");
  ASSERT_EQ(RenderScene("#include \"view.ins\"\n" + make_scene("VIEW"),
                        "-I lib -D DEPTH=5 --depth 1 --fov 40 --size 50x30 --format png")
                .exit_code,
            0);
  EXPECT_EQ(directory_.ReadContents("out/a.png"), directory_.ReadContents("out/expected.png"));
}

TEST_P(Render, SubstitutesStemIntoOutputPattern) {
  EXPECT_EQ(
      RenderScene(MakeSphereScene("/tmp/a.ppm") + MakeSphereScene("b.ppm"), "-o 'x-{name}.png'")
          .exit_code,
      0);
  EXPECT_THAT(ListOutputFiles(), ElementsAre("x-a.png", "x-b.png"));
}

TEST_P(Render, RejectsPatternThatMapsTwoImagesToOneFile) {
  const ProcessResult result =
      RenderScene(MakeSphereScene("a.ppm") + MakeSphereScene("b.ppm"), "-o x.png");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, AllOf(HasSubstr("scene.gml:2:"), HasSubstr("put {name} in -o")));
}

TEST_P(Render, LastRenderCallWinsForDuplicateName) {
  ASSERT_EQ(RenderScene(MakeVariedScene("a") + "\n" + MakeSphereScene("a")).exit_code, 0);
  EXPECT_THAT(directory_.ReadContents("out/a"), HasSubstr("\n24 18\n"));
}

TEST_P(Render, KeepsImagesRenderedBeforeError) {
  for (const std::string& failing_code :
       {std::string("oops"), MakeSphereScene("b", "{ }"), MakeSphereScene("../b")}) {
    std::filesystem::remove_all(directory_ / "out");
    EXPECT_EQ(RenderScene(MakeVariedScene("a") + "\n" + failing_code + " " + MakeSphereScene("c"))
                  .exit_code,
              1)
        << failing_code;
    EXPECT_THAT(ListOutputFiles(), ElementsAre("a")) << failing_code;
  }
}

TEST_P(Render, ReportsShaderErrorWithCallStack) {
  const ProcessResult result =
      RenderScene("{ [ 1.0 ] /a 2.0 mulf floor /i a i get 0 } /lookup\n" +
                  MakeSphereScene("a", "{ lookup apply 1.0 1.0 1.0 point 1.0 0.0 1.0 }"));
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err,
              AllOf(StartsWith("scene.gml:1:36: error: `get` expects an index within an "
                               "array of 1, but found 1\n  { [ 1.0 ]"),
                    HasSubstr("scene.gml:2:32: note: called from here"),
                    HasSubstr("in this surface function, with face 0")));
  EXPECT_THAT(ListOutputFiles(), IsEmpty());
  EXPECT_THAT(RenderScene(MakeSphereScene("a", "{ shpere }")).err,
              HasSubstr("did you mean `sphere`?"));
  EXPECT_THAT(RenderScene(MakeSphereScene("a", "{ " + MakeSphereScene("b") + " }")).err,
              HasSubstr("`render` cannot be used in a surface"));
}

TEST_P(Render, RejectsUnsafeOutputNames) {
  directory_.WriteFile("out/notes.txt", "user data");
  directory_.WriteFile("outside/keep", "");
  std::filesystem::create_directory_symlink("../outside", directory_ / "out/link");
  for (const std::string& name :
       std::vector<std::string>{directory_ / "a.ppm", "../a.ppm", ".profile", "x/.git/a",
                                "link/a.ppm", "notes.txt", ""}) {
    const ProcessResult result = RenderScene(MakeSphereScene(name));
    EXPECT_EQ(result.exit_code, 1) << name;
    EXPECT_THAT(result.err, AllOf(StartsWith("scene.gml:1:"), HasSubstr("-o"))) << name;
  }
  EXPECT_THAT(directory_.ListFiles(), ElementsAre("out/notes.txt", "outside/keep", "scene.gml"));
  EXPECT_EQ(directory_.ReadContents("out/notes.txt"), "user data");
}

TEST_P(Render, WarnsAboutCameraInsideSolid) {
  const ProcessResult result = RenderScene(
      fmt::format("1.0 1.0 1.0 point [ ] {0} sphere 0.0 0.0 3.0 translate\n{0} sphere 1.5 "
                  "uscale union 1 90.0 1 1 \"a\" render",
                  kWhiteShader));
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.err, StartsWith("scene.gml:2:47: warning: the camera is inside this solid"));
  EXPECT_THAT(directory_.ReadContents("out/a"), testing::EndsWith(std::string("255\n\0\0\0", 7)));
}

TEST_P(Render, WarnsAboutProgramWithoutRenderCall) {
  const ProcessResult result = RenderScene("1 2 3");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.err, HasSubstr("never calls `render`"));
}

TEST_P(Render, QuietSuppressesOutputAndStatsPrintsCounters) {
  const ProcessResult quiet = RenderScene(MakeVariedScene(), "--quiet");
  EXPECT_EQ(quiet.out + quiet.err, "");
  EXPECT_THAT(
      RenderScene(MakeVariedScene(), "--stats").err,
      AllOf(HasSubstr("23751 camera"), HasSubstr("scene.gml:6:3: the depth of its stack depends")));
}

TEST_P(Render, PreservesExistingFileOnWriteError) {
  ASSERT_EQ(RenderScene(MakeSphereScene("out.ppm")).exit_code, 0);
  const std::string old_contents = directory_.ReadContents("out/out.ppm");
  directory_.WriteFile("scene.gml", MakeVariedScene());
  const ProcessResult result = RunShell(directory_, "ulimit -f 40; " + MakeCommandLine(""));
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("cannot write out/out.ppm: File too large"));
  EXPECT_THAT(ListOutputFiles(), ElementsAre("out.ppm"));
  EXPECT_EQ(directory_.ReadContents("out/out.ppm"), old_contents);
}

TEST_P(Render, RemovesPartialFileOnSigint) {
  directory_.WriteFile("scene.gml", MakeSlowScene());
  Process process(directory_, {"sh", "-c", MakeCommandLine("--size 8000x8000")});
  ASSERT_TRUE(WaitUntil([&] { return !ListOutputFiles().empty(); }));
  EXPECT_THAT(ListOutputFiles(), ElementsAre(StartsWith(".")));
  process.SendSignal(SIGINT);
  EXPECT_EQ(process.Wait().exit_code, 128 + SIGINT);
  EXPECT_THAT(ListOutputFiles(), IsEmpty());
}

TEST_P(Render, ShowsProgressBarOnlyOnTerminal) {
  directory_.WriteFile("scene.gml", MakeSlowScene());
  const std::string command = MakeCommandLine("--size 8000x8000");
  {
    const Process redirected(directory_, {"sh", "-c", command});
    EXPECT_TRUE(redirected.WaitForStderr(" left\n"));
    EXPECT_THAT(redirected.err(), Not(HasSubstr("\r")));
  }
  Process terminal(directory_, {"script", "-qfc", command, "/dev/null"});
  const auto has_progress_bar = testing::ContainsRegex("\r\\[[#.]+\\] +[0-9]+%, [^\r]+ left");
  EXPECT_TRUE(WaitUntil([&] { return testing::Value(terminal.out(), has_progress_bar); }))
      << terminal.out();
  terminal.SendSignal(SIGTERM);  // script(1) terminates its child.
  terminal.Wait();
}

}  // namespace
}  // namespace tessera::test
