// Error locations, `print`, and warnings, through the command line.

#include <gmock/gmock.h>

#include <string>

#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

ProcessResult RunScene(const std::string& source, const std::string& command) {
  const TempDirectory directory;
  directory.WriteFile("scene.gml", source);
  return RunShell(directory, command);
}

int CountOccurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t index = 0; (index = text.find(part, index)) != std::string::npos; ++index) ++count;
  return count;
}

TEST(ErrorLocation, NamesPrimitiveWhenApplyIsMissing) {
  const std::string source = R"(#include "std.ins"
red matte surface sphere 0.0 0.0 3.0 translate /ball
white [ ] ball 3 60.0 8 8 "a.png" render)";
  for (const std::string command : {"check", "render"}) {
    EXPECT_THAT(RunScene(source, "tessera " + command + " scene.gml").err,
                AllOf(StartsWith("scene.gml:2:19: error:"), HasSubstr("`apply` calls a function")));
  }
}

TEST(ErrorLocation, NamesUserCallOfLibraryFunctionAfterTailCall) {
  EXPECT_THAT(
      RunScene("#include \"std.ins\"\n{ 1 absf apply } /f\nf apply", "tessera check scene.gml").err,
      AllOf(StartsWith("scene.gml:2:10: error: `lessf`"), HasSubstr("\n<std.ins>:"),
            EndsWith("scene.gml:3:3: note: called from here\n")));
}

TEST(Backtrace, OmitsLibraryFrames) {
  const std::string source = R"(#include "std.ins"
{ /r white matte surface apply sphere r uscale } /ball
0 1000 { /i i 600 eqi { 1 } { 1.0 } if ball apply } gather apply /s)";
  EXPECT_THAT(RunScene(source, "tessera check scene.gml").err,
              AllOf(StartsWith("scene.gml:2:41: error:"), Not(HasSubstr("std.ins")),
                    EndsWith("^\nscene.gml:3:60: note: called from here\n")));
}

TEST(Backtrace, FoldsRecursion) {
  const std::string source = R"({ /self /n n 0 eqi { oops } { n 1 subi self self apply 1 } if } /f
50 f f apply)";
  EXPECT_THAT(RunScene(source, "tessera check scene.gml").err,
              EndsWith("scene.gml:1:50: note: called from here, 50 times\n"
                       "scene.gml:2:8: note: called from here\n"));
}

TEST(FrameErrors, AreReportedOnceWithTheirFrames) {
  const std::string source = "frame 3 eqi { } { oops } if\n" + MakeSphereScene("a.ppm");
  const std::string errors = RunScene(source, "tessera render scene.gml --frames 1-40").err;
  EXPECT_EQ(CountOccurrences(errors, "`oops` is not"), 1);
  EXPECT_THAT(errors, AllOf(HasSubstr("occurs in frames 1-2,4-40\n"),
                            EndsWith("39 of 40 frames failed: 1-2,4-40\n")));

  const ProcessResult result = RunScene(source, "tessera check scene.gml --frames 3-9");
  EXPECT_THAT(result.out, StartsWith("scene.gml: frame 3: a.ppm: 24x18"));
  EXPECT_THAT(result.err, StartsWith("scene.gml:1:19: error: frame 4: `oops`"));
}

TEST(Print, WritesValuesWithLocationAndFrame) {
  const std::string source =
      "[ frame 2.5 \"a\" 1.0 2.0 3.0 point { } [ true ] ] print\n" + MakeSphereScene("a.ppm");
  for (const std::string command : {"check", "render --quiet", "render --quiet --local-workers 1",
                                    "render --quiet --shutter 1"}) {
    EXPECT_EQ(RunScene(source, "tessera " + command + " scene.gml --frames 7").err,
              "scene.gml:1:50: frame 7: [ 7 2.5 \"a\" 1.0 2.0 3.0 point <function> [ true ] ]\n")
        << command;
  }
}

TEST(Print, PrecedesErrorAndIsLimited) {
  const std::string errors =
      RunScene(
          "#include \"std.ins\"\n{ /f /n n print n 2000 eqi { oops } { n 1 addi f f apply } if } "
          "/f 0 f f apply",
          "tessera render scene.gml")
          .err;
  EXPECT_THAT(errors, AllOf(HasSubstr("frame 0: 999\n"), Not(HasSubstr("frame 0: 1000\n")),
                            HasSubstr("`print` is silent"), HasSubstr("`oops` is not")));
}

TEST(Print, FailsInSurfaceFunction) {
  EXPECT_THAT(RunScene(MakeSphereScene("a.ppm", "{ print }"), "tessera render scene.gml").err,
              HasSubstr("`print` cannot be used in a surface function"));
}

TEST(UnusedValues, WarnOnceForSolidsAndLightsOnly) {
  const std::string source = R"(1 "text" { } [ ]
0.0 0.0 -5.0 point 0.0 0.0 0.0 point 0.0 1.0 0.0 point camera
{ } cube 2.0 uscale
)" + MakeSphereScene("a.ppm");
  const ProcessResult result = RunScene(source, "tessera render scene.gml --frames 1-3 --quiet");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.err, AllOf(HasSubstr("scene.gml:2:56: warning: this camera is left unused"),
                                HasSubstr("scene.gml:3:5: warning: this solid is left unused")));
  EXPECT_EQ(CountOccurrences(result.err, "warning:"), 2);
}

TEST(UnusedValues, DoNotIncludeLastRenderedSolid) {
  EXPECT_EQ(RunScene(std::string(kWhiteShader) +
                         R"( sphere /s s 0.0 0.0 0.0 point [ ] s 0 90.0 1 1 "a" render)",
                     "tessera check scene.gml")
                .err,
            "");
}

TEST(StandardInput, ReachesLibraryThroughCpp) {
  const std::string scene = "% A comment\n#if 1\n{} \"std.ins\"\n#endif\n" +
                            MakeSphereScene("a.ppm", "red matte surface apply");
  const auto run_cpp = [&](const char* directive) {
    return RunScene(fmt::format(fmt::runtime(scene), directive), "cpp scene.gml | tessera render");
  };
  EXPECT_EQ(run_cpp("#pragma include").out, "a.ppm\n");
  const ProcessResult failure = run_cpp("#include");
  EXPECT_EQ(failure.exit_code, 1);
  EXPECT_THAT(failure.err, HasSubstr("standard input is empty; if cpp could not find std.ins"));
  EXPECT_EQ(RunScene("\n", "tessera render < scene.gml").exit_code, 1);
}

}  // namespace
}  // namespace tessera::test
