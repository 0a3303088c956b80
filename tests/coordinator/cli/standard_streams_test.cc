// Closed, full and broken standard streams. tests/cluster/command_io_test.cc covers the commands
// that need a coordinator.

#include <gmock/gmock.h>

#include <string>

#include "tests/support/process.h"
#include "tests/support/scenes.h"
#include "tests/support/unwritable_streams.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

// Renders a.gml with working streams, and returns the image.
std::string RenderReference(const TempDirectory& directory) {
  directory.WriteFile("a.gml", MakeSphereScene("a.ppm"));
  EXPECT_EQ(RunShell(directory, "tessera render a.gml -o reference.ppm").exit_code, 0);
  return directory.ReadContents("reference.ppm");
}

TEST(StandardStreams, ReportsUnwritableStandardOutput) {
  const TempDirectory directory;
  directory.WriteFile("a.gml", MakeSphereScene("a.ppm"));
  for (const char* command :
       {"tessera check a.gml", "tessera check --json a.gml", "tessera --help", "tessera --version",
        "tessera launch ssh --help", "tessera --complete", "tessera-worker --help",
        "tessera-worker --version", "tessera view a.gml --no-open --http 127.0.0.1:0"}) {
    for (const auto& [script, reason] : MakeUnwritableStreamCases(command, 1)) {
      const ProcessResult result = RunShell(directory, script);
      EXPECT_EQ(result.exit_code, 1) << script;
      EXPECT_THAT(result.err, HasSubstr("error: cannot write to standard output: " + reason))
          << script;
    }
  }
}

TEST(StandardStreams, RendersIntactImageDespiteUnwritableStream) {
  const TempDirectory directory;
  const std::string expected_image = RenderReference(directory);
  for (const char* command : {"tessera render a.gml", "tessera render a.gml --local-workers 1"}) {
    for (const int descriptor : {1, 2}) {
      for (const auto& [script, reason] : MakeUnwritableStreamCases(command, descriptor)) {
        const ProcessResult result = RunShell(directory, "rm -f a.ppm; " + script);
        EXPECT_EQ(result.exit_code, descriptor == 1 ? 1 : 0) << script;
        EXPECT_EQ(directory.ReadContents("a.ppm"), expected_image) << script;
      }
    }
  }
}

TEST(StandardStreams, RendersIntactImageWithAllStreamsClosed) {
  const TempDirectory directory;
  const std::string expected_image = RenderReference(directory);
  EXPECT_EQ(RunShell(directory, "tessera render a.gml --quiet --stats <&- >&- 2>&-").exit_code, 0);
  EXPECT_EQ(directory.ReadContents("a.ppm"), expected_image);
}

TEST(StandardStreams, PreservesExitStatusDespiteUnwritableStandardError) {
  const TempDirectory directory;
  for (const auto& [command, expected_status] :
       {std::pair("tessera", 2), std::pair("tessera render --bad", 2),
        std::pair("tessera check absent.gml", 1), std::pair("tessera stop", 0),
        std::pair("tessera-worker --join absent.json", 1)}) {
    for (const auto& [script, reason] : MakeUnwritableStreamCases(command, 2)) {
      EXPECT_EQ(RunShell(directory, script).exit_code, expected_status) << script;
    }
  }
}

TEST(StandardStreams, ReportsClosedStandardInput) {
  const ProcessResult result = RunShell(TempDirectory(), "tessera render <&-");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(result.err, "tessera: error: cannot read <stdin>: Bad file descriptor\n");
}

}  // namespace
}  // namespace tessera::test
