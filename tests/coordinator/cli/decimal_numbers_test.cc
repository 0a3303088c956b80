#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <set>
#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Returns the command and name, as in {"tessera", "render", "--depth"}, of every option that --help
// lists with a numeric type, in all commands of both programs.
std::vector<Command> ListNumericOptions(const TempDirectory& directory) {
  const std::set<std::string> numeric_types = {"N", "SECONDS", "DEGREES", "INT", "UINT", "FLOAT"};
  std::vector<Command> commands = {{"tessera"}, {"tessera-worker"}};
  std::vector<Command> options;
  while (!commands.empty()) {
    const Command command = commands.back();
    commands.pop_back();
    const std::string help = RunCommand(directory, command + Command{"--help"}).out;
    std::string section;
    for (const absl::string_view line : absl::StrSplit(help, '\n')) {
      const std::vector<std::string> tokens = absl::StrSplit(line, ' ', absl::SkipEmpty());
      if (tokens.size() == 1) section = tokens[0];
      if (tokens.size() < 2) continue;
      if (section == "Subcommands:") commands.push_back(command + Command{tokens[0]});
      if (section == "Options:" && numeric_types.contains(tokens[1])) {
        options.push_back(command + Command{tokens[0]});
      }
    }
  }
  return options;
}

TEST(DecimalNumbers, AppliesToEveryNumericOption) {
  const TempDirectory directory;
  std::vector<Command> options = ListNumericOptions(directory);
  ASSERT_THAT(options, testing::IsSupersetOf({Command{"tessera", "render", "--depth"},
                                              Command{"tessera", "launch", "slurm", "--nodes"},
                                              Command{"tessera-worker", "--nice"}}));
  for (const char* command : {"wait", "pause", "resume", "cancel", "retry", "remove", "priority"}) {
    options.push_back({"tessera", command});
  }
  options.push_back({"tessera", "priority", "1"});

  for (const Command& option : options) {
    SCOPED_TRACE(testing::PrintToString(option));
    // Values are converted before --help is handled, and --help keeps the command from running.
    const ProcessResult hexadecimal = RunCommand(directory, option + Command{"0x10", "--help"});
    EXPECT_EQ(hexadecimal.exit_code, 2);
    EXPECT_THAT(hexadecimal.err, HasSubstr("expected a decimal number, but found 0x10"));
    // 09 is not a valid octal number.
    EXPECT_EQ(RunCommand(directory, option + Command{"09", "--help"}).exit_code, 0);
  }
}

TEST(DecimalNumbers, IgnoresLeadingZeros) {
  const TempDirectory directory;
  directory.WriteFile("a.gml", MakeSphereScene("a.ppm"));
  const auto render = [&](const std::string& options) {
    EXPECT_EQ(
        RunShell(directory, "rm -f a.ppm; tessera render a.gml -o a.ppm " + options).exit_code, 0);
    return directory.ReadContents("a.ppm");
  };
  const std::string expected_image = render("--depth 10 --size 10x10 --samples 10");
  EXPECT_EQ(render("--depth 010 --size 010x010 --samples 010"), expected_image);
  EXPECT_EQ(render("--depth=+010 --size 10x10 --samples ' 010'"), expected_image);
  // The image's digest includes the depth.
  EXPECT_NE(render("--depth 8 --size 10x10 --samples 10"), expected_image);
}

TEST(DecimalNumbers, RejectsOtherNotations) {
  for (const char* arguments :
       {"render --priority=-0X10", "render --priority ''", "render --gamma 0x2",
        "render --size 0x10x10", "render --region 0x1,0,1,1", "remove -18446744073709551615",
        "serve --listen 127.0.0.1:0x10"}) {
    EXPECT_EQ(RunShell(TempDirectory(), fmt::format("tessera {} --help", arguments)).exit_code, 2)
        << arguments;
  }
  EXPECT_THAT(RunShell(TempDirectory(), "TESSERA_TIMEOUT=0x10 tessera jobs").err,
              HasSubstr("TESSERA_TIMEOUT must be a number"));
}

TEST(DecimalNumbers, PreservesNamesThatResembleNumbers) {
  const TempDirectory directory;
  directory.WriteFile("007", "#include \"sphere.ins\"");
  directory.WriteFile("0x10/sphere.ins", MakeSphereScene("a.ppm"));
  const ProcessResult result = RunShell(directory, "tessera render 007 -I 0x10 --out-dir 010");
  EXPECT_EQ(result.out, "010/a.ppm\n");
  EXPECT_THAT(result.err, Not(HasSubstr("error")));
}

TEST(DecimalNumbers, AppliesToGmlIntegers) {
  const TempDirectory directory;
  directory.WriteFile("b.gml", "0x10");
  directory.WriteFile("a.gml",
                      "0.0 0.0 0.0 point /p p [ ] { /v /u /face p 1.0 0.0 1.0 } sphere "
                      "010 90.0 8 8 \"a.ppm\" render");
  EXPECT_THAT(RunShell(directory, "tessera check a.gml").out, HasSubstr("depth 10,"));
  EXPECT_EQ(RunShell(directory, "tessera check b.gml").exit_code, 1);
}

}  // namespace
}  // namespace tessera::test
