#include <gmock/gmock.h>

#include "tests/support/process.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Install, InstallsProgramsUnitsAndManPagesUnderAnyPrefix) {
  const TempDirectory directory;
  const ProcessResult install =
      RunCommand(directory, {"cmake", "--install", BUILD_DIRECTORY, "--prefix", "my tools"});
  ASSERT_EQ(install.exit_code, 0) << install.err;

  const ProcessResult render =
      RunCommand(directory, {"my tools/bin/tessera", "render", "--size", "32x18",
                             "my tools/share/tessera/scenes/flange.gml", "--local-workers", "1"});
  EXPECT_EQ(render.out, "flange.png\n") << render.err;
  for (const std::string unit_directory : {"lib/systemd/system", "share/systemd/user"}) {
    EXPECT_THAT(directory.ReadContents("my tools/" + unit_directory + "/tessera-worker.service"),
                HasSubstr("ExecStart=\"" + directory / "my tools/bin/tessera-worker\""));
  }

  const ProcessResult manual = RunShell(directory, R"(cd 'my tools/share/man/man1'
    gunzip *.gz && groff -man -ww -Tascii -P-cbou tessera.1 tessera-*.1 | tr -s ' ')");
  EXPECT_EQ(manual.err, "");
  EXPECT_THAT(
      manual.out,
      AllOf(HasSubstr("tessera-launch-slurm - Submit workers to Slurm"),
            HasSubstr("tessera launch ssh [OPTIONS] FILE"), HasSubstr("--exit-when-idle SECONDS"),
            HasSubstr("-o 'film.####.png'"), testing::Not(HasSubstr("--confirm"))));

  for (const std::string section : {"DESCRIPTION", "FILES", "EXAMPLES"}) {
    // Lists the pages in which the section is missing or empty.
    const ProcessResult grep =
        RunShell(directory, "cd 'my tools/share/man/man1' && grep -LPz '\\.SH " + section +
                                R"(\n(\.TP\n|\.EX\n)?[^.\n]' *.1)");
    EXPECT_EQ(grep.out + grep.err, "") << section;
  }
  EXPECT_THAT(manual.out, AllOf(HasSubstr("~/.local/state/tessera/identity.json"),
                                HasSubstr("Submits a Slurm job array")));
}

// Returns Bash's completions for the last of `words`.
std::string GetCompletions(const Command& words) {
  const ProcessResult result =
      RunCommand(TempDirectory(), Command{"bash", "-c", R"(
    source "$0"
    compopt() { echo "<$2>"; }
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _tessera "$1" "${!#}"
    echo "${COMPREPLY[*]}")",
                                          GetSourceDirectory() / "deploy/completion/tessera.bash"} +
                                      words);
  return result.out + result.err;
}

TEST(Install, CompletesCommandsOptionsAndValues) {
  EXPECT_EQ(GetCompletions({"tessera", "la"}), "launch\n");
  EXPECT_EQ(GetCompletions({"tessera", "launch", ""}), "ssh slurm\n");
  EXPECT_EQ(GetCompletions({"tessera", "launch", "ssh", "lab.txt", "--k"}), "--keep\n");
  EXPECT_EQ(GetCompletions({"tessera", "render", "--quiet", "sc"}), "<default>\n\n");
  EXPECT_EQ(GetCompletions({"tessera", "render", "--out-dir", ""}), "<dirnames>\n\n");
  EXPECT_EQ(GetCompletions({"tessera", "render", "--format", "=", "p"}), "ppm png\n");
  EXPECT_EQ(GetCompletions({"tessera", "render", "--compression", ""}), "zip none\n");
  EXPECT_EQ(GetCompletions({"tessera", "render", "--gamma", ""}), "srgb\n");
  EXPECT_EQ(GetCompletions({"tessera", "view", "--show", "n"}), "normal\n");
  EXPECT_EQ(GetCompletions({"tessera-worker", "--simd", "avx"}), "avx512 avx2\n");
  EXPECT_EQ(GetCompletions({"tessera", "render", "--depth", ""}), "\n");
  EXPECT_EQ(GetCompletions({"tessera-worker", "--join", ""}), "<default>\n\n");
}

}  // namespace
}  // namespace tessera::test
