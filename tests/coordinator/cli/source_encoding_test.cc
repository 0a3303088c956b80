// The image does not depend on the source's byte order mark or line endings, the working directory
// or the locale.

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "tests/support/process.h"

namespace tessera::test {
namespace {

constexpr const char* kScene = R"(% Étude
#include "mes pièces/côté.ins"
1.0 1.0 1.0 point [ ] matière sphere 0.0 0.0 1.5 translate % end
1 90.0 24 18 "scène finie.ppm" render
)";
constexpr const char* kInclude = R"(#define KD \
  0.75
"motif rayé.ppm" image /motif % beside this file
{ /v /u /face motif u v texel KD 0.0 1.0 } /matière
)";

// Writes the sources with `prefix` and `line_ending`, runs `command`, and returns the image.
std::string RenderSources(const std::string& prefix, const std::string& line_ending,
                          const std::string& command) {
  const TempDirectory directory;
  for (const auto& [name, text] :
       {std::pair("ma scène.gml", kScene), {"mes pièces/côté.ins", kInclude}}) {
    directory.WriteFile(std::string("un été/") + name,
                        prefix + absl::StrReplaceAll(text, {{"\n", line_ending}}));
  }
  directory.WriteFile("un été/mes pièces/motif rayé.ppm", "P3 2 1 4  4 0 1  0 4 2");
  const ProcessResult result =
      RunShell(directory, "out=$PWD/out; " + command + " --gamma 2.2 --out-dir \"$out\"");
  EXPECT_EQ(result.exit_code, 0) << result.err;
  return directory.ReadContents("out/scène finie.ppm");
}

TEST(SourceEncoding, IgnoresBomLineEndingsAndWorkingDirectory) {
  const std::string default_command = "cd 'un été'; tessera render 'ma scène.gml'";
  const std::string expected = RenderSources("", "\n", default_command);
  ASSERT_THAT(expected, testing::StartsWith("P6"));
  for (const char* line_ending : {"\r\n", "\r", " \t\n"}) {
    EXPECT_EQ(RenderSources("\uFEFF", line_ending, default_command), expected);
  }
  for (const char* command :
       {"tessera render 'un été/ma scène.gml'",
        "cd /; tessera render \"$OLDPWD/un été/ma scène.gml\"",
        "cd 'un été/mes pièces'; tessera render '../ma scène.gml' --local-workers 1",
        "LC_ALL=C tessera render 'un été/ma scène.gml'",
        "LANG=unknown tessera render -I 'un été' <'un été/ma scène.gml'"}) {
    EXPECT_EQ(RenderSources("", "\n", command), expected) << command;
  }
}

TEST(SourceEncoding, IgnoresLocaleWithDecimalComma) {
  const TempDirectory locale_directory;
  const ProcessResult result =
      RunShell(locale_directory, "localedef -i de_DE -f UTF-8 ./de_DE.UTF-8");
  ASSERT_EQ(result.exit_code, 0) << result.err;
  const std::string environment =
      "LOCPATH='" + locale_directory.path().string() + "' LC_ALL=de_DE.UTF-8 ";
  ASSERT_EQ(RunShell(locale_directory, environment + "locale decimal_point").out, ",\n");

  const std::string command = "tessera render 'un été/ma scène.gml'";
  EXPECT_EQ(RenderSources("", "\n", environment + command), RenderSources("", "\n", command));
}

}  // namespace
}  // namespace tessera::test
