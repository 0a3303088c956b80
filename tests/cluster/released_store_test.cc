// Opens copies of what Tessera 0.1.0 stored: see tests/fixtures/README.md.

#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "common/base/sha256.h"
#include "common/image/codec/image_validation.h"
#include "common/rpc/credentials.h"
#include "tests/cluster/stored_jobs.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class ReleasedStore : public StoredJobs {
 protected:
  ReleasedStore() {
    const std::string address = ReadJoinFile().address();
    coordinator_.reset();
    fs::remove_all(temp_directory_ / "state");
    const fs::path fixtures = GetSourceDirectory() / "tests/fixtures/v0.1.0";
    fs::copy(fixtures, temp_directory_.path(), fs::copy_options::recursive);
    fs::copy(fixtures / "state/jobs", temp_directory_ / "released", fs::copy_options::recursive);
    fs::copy(fixtures / "scenes", temp_directory_.path());
    fs::copy(temp_directory_ / "paused.gml", temp_directory_ / "scene.gml");

    const proto::Identity keys = rpc::GenerateIdentity();
    const std::string certificate = absl::CEscape(keys.certificate());
    temp_directory_.WriteFile(
        "state/identity.json",
        fmt::format(R"({{"format_version": 1, "certificate": "{}", "private_key": "{}",
                                    "client_secret": "{}", "worker_secret": "{}"}})",
                    certificate, absl::CEscape(keys.private_key()), keys.client_secret(),
                    keys.worker_secret()));
    const auto format_join_file = [&](const std::string& secret) {
      return fmt::format(
          R"({{"format_version": 1, "address": "{}", "certificate": "{}", "secret": "{}"}})",
          address, certificate, secret);
    };
    temp_directory_.WriteFile("released-join.json", format_join_file(keys.client_secret()));
    temp_directory_.WriteFile("released-worker.json", format_join_file(keys.worker_secret()));
  }

  void ExpectReleasedImage(const std::string& path, const std::string& stored_name) const {
    ASSERT_THAT(temp_directory_.ReadContents("released/" + stored_name), Not(IsEmpty()));
    EXPECT_EQ(ComputeSha256(temp_directory_.ReadContents(path)),
              ComputeSha256(temp_directory_.ReadContents("released/" + stored_name)))
        << path;
  }
};

TEST_F(ReleasedStore, ListsJobsWithReleasedIdentityAndJoinFiles) {
  for (int start_count = 0; start_count < 2; ++start_count) {
    StartCoordinator();
    const auto worker = StartWorker("worker", {"--join", "released-worker.json"});
    EXPECT_THAT(RunTessera({"jobs", "--join", "released-join.json"}).out,
                testing::ContainsRegex("1 +finished.gml +done +0 +2/2 +0 .*\n"
                                       "2 +failed.gml +failed +0 +2/3 +1 .*nonzero divisor.*\n"
                                       "3 +paused.gml +paused +2 +3/6 +0 "));
  }
  EXPECT_EQ(SubmitJob(), "4");
}

TEST_F(ReleasedStore, FinishedJobsKeepReleasedImages) {
  StartCoordinator();
  const auto worker = StartWorker("worker");
  ExpectExitStatus(0, {"wait", "1", "--out-dir", "out"});
  ExpectReleasedImage("out/a.0001.ppm", "1/0-0");
  ExpectReleasedImage("out/b.0001.png", "1/0-1");
  ExpectReleasedImage("out/c.0002.exr", "1/1-2");
  EXPECT_EQ(temp_directory_.ListFiles("out").size(), 6);
  EXPECT_THAT(ExpectExitStatus(1, {"retry", "1"}), HasSubstr("nothing to retry"));

  EXPECT_THAT(ExpectExitStatus(1, {"wait", "2", "--out-dir", "out"}),
              AllOf(HasSubstr("warning"), HasSubstr("1 of 3 frames failed: 2\n")));
  ExpectReleasedImage("out/ball.0003.png", "2/2-0");
  EXPECT_EQ(GetMetric("pixels_total"), 0);
}

TEST_F(ReleasedStore, ReplayFillsInImageSizes) {
  StartCoordinator();
  proto::Subscription subscription;
  subscription.set_submitted_job_id(1);
  std::vector<std::string> sizes;
  ASSERT_TRUE(client::WatchJob(ReadJoinFile(), subscription, [&](const proto::JobEvent& event) {
                if (event.has_image_begin()) {
                  sizes.push_back(fmt::format("{}x{}", event.image_begin().width(),
                                              event.image_begin().height()));
                }
                return job::EventAction::kContinue;
              }).ok());
  EXPECT_EQ(sizes, std::vector<std::string>(6, "24x18"));
}

TEST_F(ReleasedStore, MigrationEstimatesAgesInSubmissionOrder) {
  // Job 1 seems newer than job 2, as if it had been retried.
  RunScript("touch -d '2 hours ago' state/jobs/2/2-0; touch -d '1 hour ago' state/jobs/3/0-0");
  StartCoordinator();
  EXPECT_NEAR(GetAgeSeconds(3), 3600, 120);
  const double age_of_job_2 = GetAgeSeconds(2);
  EXPECT_NEAR(age_of_job_2, 7200, 120);
  EXPECT_GE(GetAgeSeconds(1), age_of_job_2 + 1);
}

TEST_F(ReleasedStore, MigrationKeysWarningsByStableDigest) {
  RunSql("SELECT writefile('warning', event) FROM log WHERE frame = -1");
  StartCoordinator();
  EXPECT_EQ(RunSql("SELECT printf('%015x', call) FROM log WHERE frame = -1"),
            ComputeSha256(temp_directory_.ReadContents("warning")).substr(0, 15) + "\n");
}

TEST_F(ReleasedStore, PausedJobReplacesEachOutdatedImageOnlyWhenComplete) {
  StartCoordinator();
  const auto client = StartTessera({"wait", "3", "--out-dir", "out"});
  ASSERT_TRUE(
      WaitUntil([&] { return !temp_directory_.ReadContents("out/ball.0003.ppm").empty(); }));
  ExpectReleasedImage("out/ball.0003.ppm", "3/2-0");

  ExpectExitStatus(0, {"resume", "3"});
  ASSERT_TRUE(client->WaitForStderr("for a worker"));
  EXPECT_EQ(GetJob("3").frames_done(), 0);
  ExpectReleasedImage("state/jobs/3/0-0", "3/0-0");

  // After reconnecting, the client must not skip the frames whose old images it has.
  StartCoordinator();
  const auto worker = StartWorker("worker");
  const ProcessResult result = client->Wait();
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1-6"}));
  EXPECT_EQ(GetMetric("pixels_total"), 6 * 24 * 18);
}

TEST_F(ReleasedStore, RunningJobRendersOutdatedFramesAndDropsSurplusImages) {
  // Job 1 becomes a running job whose program now makes only one `render` call in each frame.
  RunSql(
      "UPDATE jobs SET state = 1 WHERE id = 1;"
      "UPDATE inputs SET bundle = (SELECT bundle FROM inputs WHERE job = 3) WHERE job = 1");
  StartCoordinator();
  const auto worker = StartWorker("worker");
  ASSERT_TRUE(WaitForJobState("1", "done"));
  ExpectExitStatus(0, {"wait", "1", "--out-dir", "out"});
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1-2"}));
  EXPECT_EQ(temp_directory_.ListFiles("state/jobs/1").size(), 2);
}

TEST_F(ReleasedStore, RetriedJobRendersOutdatedFrames) {
  StartCoordinator();
  const auto worker = StartWorker("worker");
  ExpectExitStatus(0, {"retry", "2"});
  EXPECT_THAT(ExpectExitStatus(1, {"wait", "2", "--out-dir", "out"}),
              HasSubstr("1 of 3 frames failed: 2\n"));
  temp_directory_.WriteFile("scene.gml", temp_directory_.ReadContents("failed.gml"));
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1,3"}));
}

TEST_F(ReleasedStore, LostImageOfFinishedJobNeverMixesRevisions) {
  fs::remove(temp_directory_ / "state/jobs/1/0-1");
  StartCoordinator();
  const auto worker = StartWorker("worker");
  EXPECT_THAT(ExpectExitStatus(1, {"wait", "1", "--out-dir", "out"}),
              AllOf(HasSubstr("corrupt image in frame 1;"),
                    HasSubstr("`tessera retry 1` renders all of its frames again")));
  EXPECT_EQ(temp_directory_.ListFiles("out").size(), 5);
  ExpectReleasedImage("out/c.0002.exr", "1/1-2");
  EXPECT_EQ(GetMetric("pixels_total"), 0);

  ExpectExitStatus(0, {"retry", "1"});
  ExpectExitStatus(0, {"wait", "1", "--out-dir", "out"});
  temp_directory_.WriteFile("scene.gml", temp_directory_.ReadContents("finished.gml"));
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1-2"}));
}

TEST_F(ReleasedStore, ResumeReplacesReleasedImages) {
  const std::vector<Command> option_sets = {
      {"-o", "binary.ppm"},
      {"-o", "ascii.ppm", "--plain"},
      {"-o", "ball.png"},
      {"-o", "half.exr"},
      {"-o", "float_region.exr", "--float", "--region", "4,2,16,12"}};
  for (const Command& options : option_sets) {
    const std::string path = temp_directory_ / ("images/" + options[1]);
    const image::ImageFileInfo released = image::InspectImageFile(path);
    EXPECT_TRUE(released.is_intact) << path;
    const ProcessResult result = RunCommand(
        temp_directory_,
        Command{"tessera", "render", "paused.gml", "--resume", "--out-dir", "images"} + options);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    EXPECT_NE(image::InspectImageFile(path).digest, released.digest) << path;
  }
}

TEST_F(ReleasedStore, StopEndsEachReleasedLaunchRecord) {
  // Mock programs record their arguments; the mock ssh runs the remote shell locally.
  temp_directory_.WriteFile("bin/ssh", "#!/bin/sh\necho \"$*\" >ssh.log; exec sh\n");
  temp_directory_.WriteFile("bin/squeue", "#!/bin/sh\necho '<4711 tessera-worker>'\n");
  temp_directory_.WriteFile("bin/scancel", "#!/bin/sh\necho \"$*\" >scancel.log\n");
  RunScript(R"(chmod +x bin/*; mkdir tessera; mv launched tessera
               HOME=$PWD XDG_STATE_HOME=$PWD PATH=$PWD/bin:$PATH tessera stop)");
  EXPECT_THAT(temp_directory_.ReadContents("ssh.log"), HasSubstr("-l artist -p 1 -- 127.0.0.1"));
  EXPECT_EQ(temp_directory_.ReadContents("scancel.log"), "--quiet 4711 --clusters=render\n");
  EXPECT_THAT(temp_directory_.ListFiles("tessera/launched"), IsEmpty());
}

}  // namespace
}  // namespace tessera::test
