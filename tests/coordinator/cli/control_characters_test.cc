// Control characters in scenes, file names and arguments do not reach the terminal.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Pairs of a control character and its escape, for those that a GML string can contain.
std::vector<std::pair<std::string, std::string>> ListNonAsciiControls() {
  return {{"\x9B", R"(\x9B)"},
          {"\xC2\x9B", R"(\u009B)"},
          {"\u202E", R"(\u202E)"},
          {"\u2067", R"(\u2067)"},
          {"\u2028", R"(\u2028)"}};
}

TEST(ControlCharacters, AreEscapedInFileNamesAndArguments) {
  auto controls = ListNonAsciiControls();
  controls.insert(controls.end(), {{"\x1B", R"(\x1B)"}, {"\n", R"(\x0A)"}, {"\x7F", R"(\u007F)"}});
  for (const auto& [control, escaped] : controls) {
    const TempDirectory directory;
    const std::string name = "<" + control + ">";
    directory.WriteFile(name + "valid.gml", MakeSphereScene("a.ppm"));
    directory.WriteFile(name + "invalid.gml", "oops");
    for (const Command& command :
         std::vector<Command>{{"tessera", name},
                              {"tessera", "render", name},
                              {"tessera", "render", name + "invalid.gml"},
                              {"tessera", "render", name + "valid.gml", "--out-dir", name + "out"},
                              {"tessera", "render", "--size", name},
                              {"tessera", "check", name + "valid.gml"},
                              {"tessera", "check", name},
                              {"tessera", "jobs", "--join", name},
                              {"tessera-worker", "--join", name},
                              {"tessera-worker", name}}) {
      const ProcessResult result = RunCommand(directory, command);
      EXPECT_THAT(result.out + result.err, HasSubstr("<" + escaped + ">")) << command[1];
      EXPECT_THAT(result.out + result.err, Not(HasSubstr(name))) << command[1];
    }
  }
}

TEST(ControlCharacters, AreRejectedInOutputNamesAndEscapedInTheError) {
  for (const auto& [control, escaped] : ListNonAsciiControls()) {
    const TempDirectory directory;
    directory.WriteFile("a.gml", MakeSphereScene("x" + control + ".ppm"));
    for (const char* command : {"tessera check a.gml", "tessera render a.gml"}) {
      const ProcessResult result = RunShell(directory, command);
      EXPECT_EQ(result.exit_code, 1) << escaped;
      EXPECT_THAT(result.err, HasSubstr("x" + escaped + ".ppm"));
      EXPECT_THAT(result.err, Not(HasSubstr(control)));
    }
    EXPECT_THAT(directory.ListFiles(), testing::ElementsAre("a.gml"));
  }
}

TEST(ControlCharacters, KeepCaretAlignedInExcerpt) {
  const TempDirectory directory;
  directory.WriteFile("a.gml", "/*\x1B*/\toops");
  EXPECT_THAT(RunShell(directory, "tessera check a.gml").err,
              testing::EndsWith("\n  /*\\x1B*/\toops\n          \t^\n"));
}

TEST(ControlCharacters, AreEscapedInJsonWithoutChangingFileNames) {
  const TempDirectory directory;
  const std::string name = "\x1B\x7F\xC2\x9B\u202E\u2028.gml";
  directory.WriteFile(name, "/*" + name + "*/ oops");
  const std::string output = RunCommand(directory, {"tessera", "check", "--json", name}).out;
  EXPECT_THAT(output, testing::MatchesRegex("[\n -~]*"));
  const nlohmann::json scene = nlohmann::json::parse(output).at("scenes").at(0);
  EXPECT_EQ(scene.at("file"), name);
  EXPECT_THAT(scene.at("error").at("text").get<std::string>(), testing::MatchesRegex("[\n -~]+"));
}

}  // namespace
}  // namespace tessera::test
