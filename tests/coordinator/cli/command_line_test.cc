#include <gmock/gmock.h>

#include <filesystem>
#include <set>
#include <string>

#include "common/base/version.h"
#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(CommandLine, PrintsHelpWithExamplesAndVersion) {
  const TempDirectory directory;
  for (const char* command : {"tessera", "tessera render", "tessera check", "tessera serve",
                              "tessera workers", "tessera submit", "tessera wait", "tessera jobs",
                              "tessera pause", "tessera resume", "tessera cancel", "tessera retry",
                              "tessera remove", "tessera priority", "tessera-worker"}) {
    const ProcessResult result = RunShell(directory, std::string(command) + " --help");
    EXPECT_EQ(result.exit_code, 0) << command;
    EXPECT_THAT(result.out, HasSubstr("Example")) << command;
  }
  EXPECT_EQ(RunShell(directory, "tessera --version").out, "tessera " + GetVersion() + "\n");
}

TEST(CommandLine, ExitsWith2OnUsageError) {
  const TempDirectory directory;
  for (const char* arguments : {"",
                                "paint",
                                "check",
                                "render a b",
                                "render --size 5",
                                "render --size 0x5",
                                "render --fov 180",
                                "render --threads 0",
                                "render --format gif",
                                "render -o a.png --format exr",
                                "render --simd mmx",
                                "render -I absent",
                                "render --join a --local-workers 2",
                                "serve --listen 127.0.0.1",
                                "serve --http 7421",
                                "render --fps 0",
                                "render --fps nan",
                                "render --video a.gif",
                                "wait",
                                "pause one",
                                "priority 1",
                                "submit a.gml -o ../a.png",
                                "submit a.gml -o /tmp/a.png"}) {
    EXPECT_EQ(RunShell(directory, std::string("tessera ") + arguments).exit_code, 2) << arguments;
  }
}

TEST(CommandLine, SuggestsCorrectionForUnknownCommand) {
  const TempDirectory directory;
  EXPECT_EQ(RunShell(directory, "tessera rendr a.gml").err,
            "tessera: error: `rendr` is not a command; did you mean `render`?\n");
  EXPECT_THAT(RunShell(directory, "tessera a.gml").err, HasSubstr("mean `tessera render a.gml`?"));
  EXPECT_THAT(RunShell(directory, "tessera xyz").err, HasSubstr("`tessera --help` lists them"));
}

TEST(CommandLine, RejectsNonNumericTimeout) {
  for (const std::string command : {"tessera jobs", "tessera-worker"}) {
    EXPECT_THAT(RunShell(TempDirectory(), "TESSERA_TIMEOUT=1m " + command).err,
                HasSubstr("TESSERA_TIMEOUT must be a number of seconds"));
  }
}

TEST(CommandLine, ReportsUnreadableScene) {
  const ProcessResult result = RunShell(TempDirectory(), "tessera render absent.gml");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(result.err, "tessera: error: cannot read absent.gml: No such file or directory\n");
}

TEST(CommandLine, RendersPreprocessorOutputFromStandardInput) {
  const TempDirectory directory;
  directory.WriteFile("sphere.ins",
                      "#define TWICE(x) x x\n#if 1\n" + MakeSphereScene("a.ppm") + "#endif\n");
  directory.WriteFile("scene.gml", "#include \"sphere.ins\"\nTWICE(1) addi\n\n  oops\n");
  const ProcessResult result = RunShell(directory, "cpp scene.gml | tessera render");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, StartsWith("scene.gml:4:3: error: `oops`"));
  EXPECT_THAT(directory.ReadContents("a.ppm"), StartsWith("P6"));
}

TEST(Gallery, RendersEachSceneWithVisibleContent) {
  constexpr size_t kPixelCount = 64 * 36;
  int scene_count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(GetSourceDirectory() / "scenes")) {
    if (entry.path().extension() != ".gml") continue;
    SCOPED_TRACE(entry.path());
    ++scene_count;
    const TempDirectory directory;
    const ProcessResult result = RunCommand(directory, {"tessera", "render", entry.path(), "--size",
                                                        "64x36", "--format", "ppm", "--quiet"});
    EXPECT_EQ(result.exit_code, 0);
    EXPECT_EQ(result.err, "");
    ASSERT_THAT(directory.ListFiles(), testing::Not(testing::IsEmpty()));
    for (const std::string& name : directory.ListFiles()) {
      // A binary PPM ends with three bytes for each pixel.
      const std::string ppm = directory.ReadContents(name);
      std::set<std::string> colors;
      for (size_t i = 1; i <= kPixelCount; ++i) colors.insert(ppm.substr(ppm.size() - 3 * i, 3));
      EXPECT_GT(colors.size(), 100) << name << " is black or nearly uniform";
    }
  }
  EXPECT_GT(scene_count, 0);
}

}  // namespace
}  // namespace tessera::test
