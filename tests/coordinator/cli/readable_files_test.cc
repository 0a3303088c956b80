// Which files a scene may read.

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

TEST(ReadableFiles, RejectsFileUntilSuggestedIncludePathIsGiven) {
  const TempDirectory directory;
  const fs::path root = fs::canonical(directory.path());
  for (const char* name : {"scene/.credentials", "scene/.git/config", "scene/lib/.hidden/a.ins",
                           "model.ins", "scene2/a.ins"}) {
    directory.WriteFile(name, "{ password } /f");
  }
  fs::create_symlink(".credentials", root / "scene/file_link");
  fs::create_symlink(".git", root / "scene/directory_link");
  fs::create_symlink("..", root / "scene/parent_link");

  const std::vector<std::pair<std::string, std::string>> cases = {
      {".credentials", root / "scene/.credentials"},
      {"lib/../.credentials", root / "scene/.credentials"},
      {"file_link", root / "scene/.credentials"},
      {".git/config", root / "scene/.git"},
      {"directory_link/config", root / "scene/.git"},
      {"lib/.hidden/a.ins", root / "scene/lib/.hidden"},
      {"../model.ins", root},
      {"parent_link/model.ins", root},
      {root / "model.ins", root},
      {"../scene2/a.ins", root / "scene2"},
      {"model.ins", "."}};
  for (const auto& [name, include_path] : cases) {
    SCOPED_TRACE(name);
    directory.WriteFile("scene/include.gml", "#include \"" + name + "\"");
    directory.WriteFile("scene/texture.gml", "\"" + name + "\" image");
    for (const char* command :
         {"tessera check scene/include.gml", "tessera render scene/include.gml",
          "tessera render scene/texture.gml --local-workers 1"}) {
      const ProcessResult result = RunShell(directory, command);
      EXPECT_EQ(result.exit_code, 1) << command;
      EXPECT_THAT(result.err, HasSubstr(" -I " + include_path + "\n")) << command;
    }
    EXPECT_EQ(RunCommand(directory, {"tessera", "check", "scene/include.gml", "-I", include_path})
                  .exit_code,
              0);
  }
}

TEST(ReadableFiles, OmitsForbiddenContentsFromErrors) {
  const TempDirectory directory;
  directory.WriteFile(".git-credentials", "https://user:password@host");
  directory.WriteFile("a.gml", "#include \".git-credentials\"");
  for (const char* command : {"tessera check a.gml", "tessera check --json a.gml -I .",
                              "tessera render a.gml", "tessera render <a.gml"}) {
    const ProcessResult result = RunShell(directory, command);
    EXPECT_THAT(result.out + result.err, HasSubstr("is a hidden file")) << command;
    EXPECT_THAT(result.out + result.err, Not(HasSubstr("password"))) << command;
  }
}

TEST(ReadableFiles, AllowsVisibleFilesBelowHiddenSceneDirectory) {
  const TempDirectory directory;
  directory.WriteFile(".cache/.scene.gml", "#include \"./lib/../lib/a.ins\"\n#include \"std.ins\"");
  directory.WriteFile(".cache/lib/a.ins", "#include \"../b.ins\"");
  directory.WriteFile(".cache/b.ins", "");
  directory.WriteFile("std.ins", "the current directory is not searched");
  EXPECT_EQ(RunShell(directory, "tessera check .cache/.scene.gml").err, "");
}

TEST(ReadableFiles, UsesCurrentDirectoryForStandardInput) {
  const TempDirectory directory;
  directory.WriteFile("scene/a.gml", "#include \"b.ins\"");
  directory.WriteFile("b.ins", "");
  EXPECT_EQ(RunShell(directory, "tessera check - <scene/a.gml").exit_code, 0);
  EXPECT_EQ(RunShell(directory, "cat scene/a.gml | tessera check /dev/stdin").exit_code, 0);
  EXPECT_EQ(RunShell(directory, "tessera check scene/a.gml").exit_code, 1);
}

TEST(ReadableFiles, RejectsOtherScenesOfOneCheck) {
  const TempDirectory directory;
  directory.WriteFile("ana.gml", "#include \"shared.ins\"\n" + MakeSphereScene("a.ppm"));
  directory.WriteFile("shared.ins", "");
  fs::create_symlink("ana.gml", directory / "symbolic.ins");
  fs::create_hard_link(directory / "ana.gml", directory / "hard.ins");
  directory.WriteFile("indirect.ins", "#include \"ana.gml\"");
  for (const std::string name :
       {"ana.gml", "./ana.gml", "symbolic.ins", "hard.ins", "indirect.ins"}) {
    SCOPED_TRACE(name);
    directory.WriteFile("eve.gml", "#include \"" + name + "\"");
    EXPECT_EQ(RunShell(directory, "tessera check eve.gml").exit_code, 0);
    for (const char* command : {"tessera check eve.gml ana.gml", "tessera check -I . *.gml"}) {
      const ProcessResult result = RunShell(directory, command);
      EXPECT_EQ(result.exit_code, 1);
      EXPECT_THAT(result.err, HasSubstr("is another scene of this `tessera check`"));
      EXPECT_THAT(result.out,
                  testing::AllOf(HasSubstr("ana.gml: a.ppm"), Not(HasSubstr("eve.gml"))));
    }
  }
}

}  // namespace
}  // namespace tessera::test
