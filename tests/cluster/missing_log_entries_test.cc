// Images whose rows have been deleted from a stored job's event log.

#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "tests/cluster/stored_jobs.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

// A finished job, with ID 1, that has two frames of two images each.
class MissingLogEntries : public StoredJobs {
 protected:
  MissingLogEntries() {
    temp_directory_.WriteFile("scene.gml",
                              MakeMovingSphereScene("a.ppm") + MakeSphereScene("b.ppm"));
  }

  void RunJob() {
    const auto worker = StartWorker("first_worker");
    EXPECT_TRUE(WaitForJobState(SubmitJob(options_), "done"));
  }

  const Command options_ = {"--frames", "1-2"};
};

TEST_F(MissingLogEntries, WaitRestoresEntriesFromImageFiles) {
  RunJob();
  RunSql("DELETE FROM log WHERE (frame, call) IN (VALUES (0, 0), (1, 1))");
  ExpectExitStatus(0, {"wait", "1", "--out-dir", "out"});
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(options_));
}

TEST_F(MissingLogEntries, RetryRendersImageWithNoEntryAndNoFile) {
  RunJob();
  RunSql("DELETE FROM log WHERE frame = 1 AND call = 0");
  std::filesystem::remove(temp_directory_ / "state/jobs/1/1-0");
  const auto worker = StartWorker("worker");
  ExpectExitStatus(0, {"retry", "1"});
  ExpectExitStatus(0, {"wait", "1", "--out-dir", "out"});
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(options_));
}

}  // namespace
}  // namespace tessera::test
