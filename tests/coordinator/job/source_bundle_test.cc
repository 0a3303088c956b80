#include "coordinator/job/source_bundle.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "common/gml/frontend/disk_file_system.h"
#include "common/gml/frontend/program.h"
#include "tests/support/temp_directory.h"

namespace tessera::test {
namespace {

TEST(SourceBundle, ReplaysOnlyRecordedFiles) {
  const TempDirectory directory;
  directory.WriteFile("main.gml", "#include \"lib/a.ins\"");
  directory.WriteFile("lib/a.ins", "#include \"b.ins\"");
  directory.WriteFile("lib/b.ins", "1");
  directory.WriteFile("unused.ins", "2");
  gml::DiskFileSystem disk(directory / "main.gml", {});
  proto::SourceBundle bundle;
  job::RecordingFileSystem recorder(disk, bundle);
  ASSERT_TRUE(gml::LoadProgram(directory / "main.gml", {}, recorder).ok());
  EXPECT_EQ(bundle.files_size(), 3);

  std::filesystem::remove_all(directory / "lib");
  job::BundleFileSystem replay(bundle);
  EXPECT_TRUE(gml::LoadProgram(directory / "main.gml", {}, replay).ok());
  EXPECT_FALSE(replay.ReadContents(directory / "unused.ins").ok());
}

}  // namespace
}  // namespace tessera::test
