// The files that launchers leave on disk: the cached worker and the launch records.

#include <gmock/gmock.h>

#include "tests/support/process.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

TEST(LaunchFiles, InterruptedUploadLeavesCacheEmpty) {
  const TempDirectory directory;
  // The connection closes in both directions after two replies and about half of the archive.
  constexpr const char* kScript = R"sh(
    seq 200000 >tessera-worker && tar -czf archive tessera-worker
    mkfifo closed
    { cat "$0"; echo "find_worker 1 loader; unpack_worker $(wc -c <archive)"
      cat closed; head -c 200000 archive
    } | XDG_CACHE_HOME=$PWD sh 2>&1 | { grep -c -m 2 '<tessera>'; exec <&-; : >closed; }
    ls -A tessera)sh";
  const ProcessResult result = RunCommand(
      directory, {"sh", "-c", kScript, GetSourceDirectory() / "coordinator/launch/host.sh"});
  EXPECT_EQ(result.out + result.err, "2\n");
}

TEST(LaunchFiles, StopReadsFormatVersion1AndKeepsUnreachableHosts) {
  const TempDirectory directory;
  const Command stop_command = {"XDG_STATE_HOME=" + directory.path().string(), "tessera", "stop"};
  directory.WriteFile("tessera/launched/a.json", R"({"format_version": 1, "farm": "0123456789ab",
      "ssh_host": {"user": "ann", "name": "127.0.0.1", "port": 1}})");
  directory.WriteFile("tessera/launched/b.json", R"({"format_version": 1, "keeper": "2027"})");
  const ProcessResult result = RunCommand(directory, stop_command);
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("warning: ann@127.0.0.1:1: "));
  EXPECT_EQ(directory.ListFiles(), Command{"tessera/launched/a.json"});

  directory.WriteFile("tessera/launched/a.json", R"({"format_version": 2})");
  EXPECT_THAT(RunCommand(directory, stop_command).err, HasSubstr("a later version"));
}

}  // namespace
}  // namespace tessera::test
