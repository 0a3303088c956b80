#include "coordinator/output/filename_pattern.h"

#include <gmock/gmock.h>

#include <string>

#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

TEST(FilenamePattern, CandidateStemsIncludeActualStem) {
  for (const char* text : {"{name}#", "#{name}.png", "{name}/####{name}-%02d", "%d-{name}.####"}) {
    const output::FilenamePattern pattern = output::FilenamePattern::Parse(text);
    for (const char* stem : {"a", "cam1", "12345678901234"}) {
      for (const int number : {0, 7, -7, 12345, 999'999'999, -999'999'999}) {
        EXPECT_THAT(pattern.ListCandidateStems(pattern.Expand(stem, number)),
                    testing::AllOf(testing::Contains(stem), testing::SizeIs(testing::Le(10))))
            << text << " " << number;
      }
    }
  }
}

TEST(OutputName, CheckRejectsUnsupportedExtension) {
  const TempDirectory directory;
  directory.WriteFile("scene.gml", MakeSphereScene("a.tiff"));
  const ProcessResult result = RunCommand(directory, {"tessera", "check", "scene.gml"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, testing::HasSubstr(".tiff is not a supported image format"));
}

}  // namespace
}  // namespace tessera::test
