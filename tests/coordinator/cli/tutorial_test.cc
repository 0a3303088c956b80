// Runs the examples of the tutorial and the cookbook.

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "common/system/file_io.h"
#include "tests/support/process.h"

namespace tessera::test {
namespace {

// Saves each GML or OBJ block of the page at `path` under the name in its first comment, and runs
// each shell block.
void RunCodeBlocks(const std::string& path, const TempDirectory& directory) {
  const std::string page = sys::ReadFile(GetSourceDirectory() / path, 1 << 20).value();
  for (const absl::string_view block : absl::StrSplit(page, "```")) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(block, absl::MaxSplits('\n', 1));
    const auto& [language, text] = parts;
    if (language == "gml" || language == "obj")
      directory.WriteFile(text.substr(2, text.find('\n') - 2), text);
    if (language != "sh") continue;
    const ProcessResult result = RunShell(directory, "set -e\n" + text);
    ASSERT_EQ(result.exit_code, 0) << text << result.err;
    EXPECT_THAT(result.err, testing::Not(testing::HasSubstr("warning"))) << text;
  }
}

TEST(Cookbook, RunsEachCodeBlock) {
  const TempDirectory directory;
  RunCodeBlocks("docs/cookbook.md", directory);
  EXPECT_THAT(directory.ListFiles(),
              testing::IsSupersetOf({"turntable.mp4", "mug.png", "figure.png"}));
}

TEST(Tutorial, RunsEachCodeBlockAndProducesVideo) {
  const TempDirectory directory;
  RunCodeBlocks("docs/tutorial.md", directory);
  EXPECT_THAT(directory.ListFiles(), testing::IsSupersetOf({"ball.png", "dance.png", "dance.mp4"}));
  EXPECT_THAT(directory.ListFiles("again"), testing::SizeIs(48));
}

}  // namespace
}  // namespace tessera::test
