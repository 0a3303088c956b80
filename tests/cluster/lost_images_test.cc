// Stored images and log entries that are missing or corrupt.

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include "tests/cluster/stored_jobs.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

constexpr int kPixelsPerImage = 64 * 48;

class LostImages : public StoredJobs {
 protected:
  LostImages() { temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene()); }

  // Runs a job to `final_state`, and leaves no worker connected.
  std::string RunJob(const Command& options, const std::string& final_state = "done") {
    const auto worker = StartWorker("first_worker");
    std::string job_id = SubmitJob(options);
    EXPECT_TRUE(WaitForJobState(job_id, final_state));
    return job_id;
  }

  void ZeroMiddleBytes(const std::string& path) const {
    std::string bytes = temp_directory_.ReadContents(path);
    ASSERT_GT(bytes.size(), 200);
    std::fill_n(bytes.begin() + std::ssize(bytes) / 2, 100, '\0');
    ASSERT_NE(bytes, temp_directory_.ReadContents(path));
    temp_directory_.WriteFile(path, bytes);
  }
};

TEST_F(LostImages, WaitRendersOnlyLostImagesInEachFormat) {
  for (const std::string format : {"ppm", "png", "exr"}) {
    const Command options = {"--frames", "1-5", "--format", format};
    const std::string job_id = RunJob(options);
    const std::string directory = "state/jobs/" + job_id;
    fs::remove(temp_directory_ / (directory + "/0-0"));
    ZeroMiddleBytes(directory + "/2-0");
    fs::resize_file(temp_directory_ / (directory + "/3-0"), 150);

    const double pixels_before = GetMetric("pixels_total");
    const auto worker = StartWorker("worker");
    EXPECT_THAT(ExpectExitStatus(0, {"wait", job_id, "--out-dir", format}),
                HasSubstr("missing or corrupt images"));
    EXPECT_EQ(ListFileDigests(format), RenderLocalDigests(options));
    EXPECT_EQ(GetMetric("pixels_total") - pixels_before, 3 * kPixelsPerImage);
    EXPECT_EQ(GetJob(job_id).state(), "done");
    EXPECT_EQ(GetJob(job_id).frames_done(), 5);
  }
}

TEST_F(LostImages, WaitFetchesOtherImagesWithoutWorkerAndSurvivesRestart) {
  const std::string job_id = RunJob({"--frames", "1-3"});
  fs::remove(temp_directory_ / "state/jobs/1/0-0");
  const auto client = StartTessera({"wait", job_id, "--out-dir", "out"});
  ASSERT_TRUE(WaitUntil([&] { return fs::exists(temp_directory_ / "out/sphere.0003.ppm"); }));
  EXPECT_FALSE(fs::exists(temp_directory_ / "out/sphere.0001.ppm"));
  StartCoordinator();
  const auto worker = StartWorker("worker");
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1-3"}));
}

TEST_F(LostImages, WaitRendersMoreLostImagesThanItHasDescriptors) {
  const Command options = {"--frames", "1-150", "--size", "8x6"};
  RunJob(options);
  fs::remove_all(temp_directory_ / "state/jobs");
  const auto worker = StartWorker("worker");
  RunScript("ulimit -n 100; tessera wait 1 --out-dir out --join state/join.json");
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(options));
}

TEST_F(LostImages, WaitNeedsNoWorkerForImagesThatClientHas) {
  const std::string job_id = RunJob({"--frames", "1-3"});
  ExpectExitStatus(0, {"wait", job_id, "--out-dir", "out"});
  fs::remove(temp_directory_ / "state/jobs/1/1-0");
  ExpectExitStatus(0, {"wait", job_id, "--out-dir", "out"});
}

TEST_F(LostImages, LastRenderCallWinsAfterEarlierOneIsRenderedAgain) {
  temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene("a.ppm") + MakeSphereScene("a.ppm"));
  const std::string job_id = RunJob({});
  fs::remove(temp_directory_ / "state/jobs/1/0-0");
  const auto worker = StartWorker("worker");
  for (const std::string output_directory : {"first", "second"}) {
    ExpectExitStatus(0, {"wait", job_id, "--out-dir", output_directory});
    EXPECT_EQ(ListFileDigests(output_directory), RenderLocalDigests());
  }
}

TEST_F(LostImages, WaitRepairsCorruptLogEntriesFromIntactImages) {
  const std::string job_id = RunJob({"--frames", "1-4"});
  // An event that does not parse, one that parses with a wrong name, and an empty FrameEnd.
  RunSql(
      "UPDATE log SET event = x'ffffff' WHERE frame = 0 AND call = 0;"
      "UPDATE log SET event = CAST(replace(event, 'sphere', 'sphare') AS BLOB) "
      "  WHERE frame = 1 AND call = 0;"
      "UPDATE log SET event = x'' WHERE frame = 2 AND call = -1");
  ExpectExitStatus(0, {"wait", job_id, "--out-dir", "out"});
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1-4"}));
}

TEST_F(LostImages, RetryAcceptsFinishedJobOnlyWithLostImages) {
  const std::string job_id = RunJob({"--frames", "1-3"});
  const std::string expected = ListFileDigests("state/jobs/1");
  EXPECT_THAT(ExpectExitStatus(1, {"retry", job_id}), HasSubstr("nothing to retry"));
  fs::remove(temp_directory_ / "state/jobs/1/0-0");
  ZeroMiddleBytes("state/jobs/1/2-0");
  ExpectExitStatus(0, {"retry", job_id});
  EXPECT_EQ(GetJob(job_id).frames_done(), 1);

  StartCoordinator();
  const auto worker = StartWorker("worker");
  ASSERT_TRUE(WaitForJobState(job_id, "done"));
  EXPECT_EQ(ListFileDigests("state/jobs/1"), expected);
  EXPECT_EQ(GetMetric("pixels_total"), 2 * kPixelsPerImage);
}

TEST_F(LostImages, FailedJobRendersLostImageButNotFailedFrame) {
  temp_directory_.WriteFile("scene.gml", "1 frame 2 subi divi" + MakeMovingSphereScene());
  const std::string job_id = RunJob({"--frames", "1-3"}, "failed");
  fs::remove(temp_directory_ / "state/jobs/1/0-0");
  const auto worker = StartWorker("worker");
  EXPECT_THAT(ExpectExitStatus(1, {"wait", job_id, "--out-dir", "out"}),
              HasSubstr("1 of 3 frames failed: 2\n"));
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1,3"}));
  EXPECT_EQ(GetMetric("frames_total"), 3 + 1);
  EXPECT_THAT(GetJob(job_id).reason(), HasSubstr("divi"));
}

TEST_F(LostImages, WaitDoesNotRestartCancelledJob) {
  const std::string job_id = RunJob({"--frames", "1-3"});
  fs::remove(temp_directory_ / "state/jobs/1/2-0");
  ExpectExitStatus(0, {"retry", job_id});
  ExpectExitStatus(0, {"cancel", job_id});
  fs::remove(temp_directory_ / "state/jobs/1/0-0");
  EXPECT_THAT(ExpectExitStatus(1, {"wait", job_id, "--out-dir", "out"}),
              AllOf(HasSubstr("was cancelled"), HasSubstr("image in frame 1 and 1 more"),
                    HasSubstr("`tessera retry 1`")));
  EXPECT_THAT(temp_directory_.ListFiles("out"), testing::ElementsAre("sphere.0002.ppm"));
  EXPECT_EQ(GetJob(job_id).state(), "cancelled");
}

}  // namespace
}  // namespace tessera::test
