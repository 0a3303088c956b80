#include <gmock/gmock.h>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "coordinator/client/coordinator_client.h"
#include "coordinator/store/sqlite_database.h"
#include "tests/cluster/stored_jobs.h"
#include "tests/support/fake_worker.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Jobs : public StoredJobs {
 protected:
  Jobs() { temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene()); }
};

TEST_F(Jobs, StoresImagesAndOutputNamesUntilRemoval) {
  const Command options = {"--frames", "8-10", "--fps", "30", "-o", "shot/{name}-%02d.png"};
  const ProcessResult submitted = RunTessera(Command{"submit", "scene.gml"} + options);
  EXPECT_EQ(submitted.out + submitted.err, "1\n");
  const auto worker = StartWorker("worker");
  ASSERT_TRUE(WaitForJobState("1", "done"));
  EXPECT_THAT(RunTessera({"jobs"}).out,
              ContainsRegex("\n1 +scene.gml +done +0 +3/3 +0 +100% +[0-9.]+ kB +admin\n"));

  StartCoordinator();
  ExpectExitStatus(0, {"wait", "1", "--out-dir", "out"});
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(options));
  EXPECT_GT(GetJob("1").disk_bytes(),
            3 * temp_directory_.ReadContents("out/shot/sphere-08.png").size() / 2);
  std::filesystem::remove(temp_directory_ / "out/shot/sphere-09.png");
  EXPECT_EQ(RunTessera({"wait", "1", "--out-dir", "out"}).out, "out/shot/sphere-09.png\n");
  EXPECT_THAT(RunTessera({"wait", "1", "--video", "a.mp4", "-o", "#.png"}).out,
              HasSubstr("10.png\n"));
  EXPECT_THAT(temp_directory_.ReadContents("a.mp4"), HasSubstr("ftyp"));

  ExpectExitStatus(0, {"remove", "1"});
  EXPECT_THAT(temp_directory_.ListFiles("state/jobs"), IsEmpty());
  EXPECT_THAT(ExpectExitStatus(1, {"wait", "1"}), HasSubstr("there is no job 1"));
  StartCoordinator();
  EXPECT_EQ(SubmitJob(), "2") << "job IDs must not be reused";
}

TEST_F(Jobs, KeepsFinishedFramesAndReconnectsPeersAfterSigkill) {
  const Command frames = {"--frames", "1-300"};
  const std::string expected = RenderLocalDigests(frames);
  const std::string join_file = temp_directory_.ReadContents("state/join.json");
  const auto worker = StartWorker("worker");
  worker->SendSignal(SIGSTOP);
  const std::string job_id = SubmitJob(frames);
  const auto client = StartTessera({"wait", job_id, "--out-dir", "out"});
  uint32_t finished_frame_count = 0;
  {
    const HoldingWorker holding_worker(ReadJoinFile("worker.json"), "holding",
                                       [](int batch_index, int) { return batch_index >= 100; });
    ASSERT_TRUE(WaitUntil([&] { return !client->out().empty(); }));
    finished_frame_count = GetJob(job_id).frames_done();
    ASSERT_LT(finished_frame_count, 300);
    coordinator_.reset();
  }

  StartCoordinator();
  worker->SendSignal(SIGCONT);
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), expected);
  EXPECT_LE(GetMetric("pixels_total"), (300 - finished_frame_count) * 64 * 48);
  EXPECT_EQ(temp_directory_.ReadContents("state/join.json"), join_file);
  EXPECT_EQ(temp_directory_.ListFiles("state/jobs").size(), 300);
}

TEST_F(Jobs, KeepsFinishedImagesOfUnfinishedFrameAfterSigkill) {
  temp_directory_.WriteFile(
      "scene.gml", MakeSphereScene("a.png") + MakeSphereScene("b.exr") + MakeVariedScene("c.ppm"));
  const std::string expected = RenderLocalDigests();
  for (const std::string output_directory : {"fetched", "rendered"}) {
    const auto client = output_directory == "fetched"
                            ? StartTessera({"wait", SubmitJob(), "--out-dir", output_directory})
                            : StartRender(output_directory);
    {
      const HoldingWorker holding_worker(ReadJoinFile("worker.json"), "holding",
                                         [](int, int image_width) { return image_width == 203; });
      ASSERT_TRUE(WaitUntil(
          [&] { return !temp_directory_.ReadContents(output_directory + "/b.exr").empty(); }));
      coordinator_.reset();
    }
    StartCoordinator();
    const auto worker = StartWorker("worker");
    EXPECT_EQ(client->Wait().exit_code, 0);
    EXPECT_EQ(GetMetric("pixels_total"), 203 * 117) << "only c.ppm was unfinished";
    EXPECT_EQ(ListFileDigests(output_directory), expected);
  }
}

TEST_F(Jobs, KeepsJobPausedAcrossRestartUntilResumed) {
  const std::string job_id = SubmitJob({"--frames", "1-3"});
  ExpectExitStatus(0, {"pause", job_id});
  ExpectExitStatus(0, {"priority", job_id, "-3"});
  for (int iteration = 0; iteration < 2; ++iteration) {
    const auto worker = StartWorker("worker");
    ASSERT_TRUE(WaitForJobState(SubmitJob({"--priority", "-9"}), "done"));
    EXPECT_EQ(GetJob(job_id).state(), "paused");
    EXPECT_EQ(GetJob(job_id).priority(), -3);
    EXPECT_EQ(GetJob(job_id).frames_done(), 0);
    StartCoordinator();
  }
  const auto worker = StartWorker("worker");
  const auto client = StartTessera({"wait", job_id, "--out-dir", "out"});
  ASSERT_TRUE(client->WaitForStderr("is paused"));
  ExpectExitStatus(0, {"resume", job_id});
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(temp_directory_.ListFiles("out").size(), 3);
}

TEST_F(Jobs, RetriesCancelledJob) {
  const std::string job_id = SubmitJob({"--frames", "1-3"});
  EXPECT_THAT(ExpectExitStatus(1, {"remove", job_id}), HasSubstr("run `tessera cancel 1` first"));
  EXPECT_THAT(ExpectExitStatus(1, {"retry", job_id}), HasSubstr("job 1 is running"));
  ExpectExitStatus(0, {"cancel", job_id});
  EXPECT_THAT(ExpectExitStatus(1, {"wait", job_id}), HasSubstr("job 1 was cancelled"));
  EXPECT_THAT(ExpectExitStatus(1, {"resume", job_id}), HasSubstr("`tessera retry`"));
  const auto worker = StartWorker("worker");
  ExpectExitStatus(0, {"retry", job_id});
  ExpectExitStatus(0, {"wait", job_id, "--out-dir", "out"});
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1-3"}));
  EXPECT_THAT(ExpectExitStatus(1, {"cancel", job_id}), HasSubstr("job 1 is done"));
}

TEST_F(Jobs, ReportsAndRetriesOnlyFailedFrame) {
  temp_directory_.WriteFile("scene.gml", "1 frame 2 subi divi" + MakeMovingSphereScene());
  const auto worker = StartWorker("worker");
  const std::string job_id = SubmitJob({"--frames", "1-3"});
  for (int iteration = 0; iteration < 2; ++iteration) {
    EXPECT_THAT(ExpectExitStatus(1, {"wait", job_id, "--out-dir", "out"}),
                AllOf(HasSubstr("scene.gml:1:16: error:"), HasSubstr("1 of 3 frames failed: 2\n")));
    EXPECT_THAT(temp_directory_.ListFiles("out"),
                ElementsAre("sphere.0001.ppm", "sphere.0003.ppm"));
    EXPECT_THAT(RunTessera({"jobs"}).out,
                ContainsRegex("failed +0 +2/3 +1 .* scene.gml:1:16: error:"));
    ExpectExitStatus(0, {"retry", job_id});
  }
  ASSERT_TRUE(WaitForJobState(job_id, "failed"));
  EXPECT_EQ(GetMetric("frames_total"), 3 + 2);
}

TEST_F(Jobs, SharesWorkerBetweenJobsOnlyAtEqualPriority) {
  temp_directory_.WriteFile("sequence.gml", MakeSlowScene());
  const auto worker = StartWorker("worker");
  const std::string sequence_job_id = SubmitJob({"--frames", "1-10000"}, "sequence.gml");
  ASSERT_TRUE(WaitUntil([&] { return IsWorkerBusy("worker"); }));
  EXPECT_EQ(StartRender("out")->Wait().exit_code, 0);

  ExpectExitStatus(0, {"priority", sequence_job_id, "1"});
  const std::string still_job_id = SubmitJob();
  const double batch_count = GetMetric("batches_total");
  ASSERT_TRUE(WaitUntil([&] { return GetMetric("batches_total") > batch_count + 8; }));
  EXPECT_EQ(GetJob(still_job_id).progress(), 0);
  ExpectExitStatus(0, {"priority", still_job_id, "2"});
  EXPECT_TRUE(WaitForJobState(still_job_id, "done"));
}

TEST_F(Jobs, ListsAndCancelsAttachedJob) {
  const auto client = StartRender("out");
  ASSERT_TRUE(WaitForJobState("1", "running"));
  EXPECT_THAT(ExpectExitStatus(1, {"wait", "1"}), HasSubstr("belongs to a `tessera render`"));
  ExpectExitStatus(0, {"cancel", "1"});
  const ProcessResult result = client->Wait();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("the job was cancelled"));
}

TEST_F(Jobs, PausesJobOnFullDiskWithoutDataLoss) {
  // In the mount namespace of this process, the state directory is an 8 MB tmpfs.
  const Process namespace_process(temp_directory_,
                                  {"unshare", "--map-root-user", "--mount", "sh", "-c", R"(
      cp -p state/*.json . && mount -t tmpfs -o size=8m none state && cp -p *.json state &&
      head -c 7m /dev/zero >state/padding && echo ready && exec sleep infinity)"});
  ASSERT_TRUE(WaitUntil([&] { return namespace_process.out() == "ready\n"; }))
      << namespace_process.err();
  const std::string padding_path =
      fmt::format("/proc/{}/cwd/state/padding", namespace_process.pid());
  SetEnvironment({"nsenter", "-t", std::to_string(namespace_process.pid()), "-U", "-m", "-w",
                  "--preserve-credentials"});
  StartCoordinator();
  const auto worker = StartWorker("worker");
  const Command options = {"--frames", "1-40", "--size", "200x100"};
  const std::string job_id = SubmitJob(options);
  const auto client = StartTessera({"wait", job_id, "--out-dir", "out"});
  ASSERT_TRUE(WaitForJobState(job_id, "paused"));
  EXPECT_THAT(GetJob(job_id).reason(), ContainsRegex("No space left|disk is full"));
  ASSERT_TRUE(client->WaitForStderr(GetJob(job_id).reason()));
  EXPECT_GT(GetJob(job_id).frames_done(), 0);

  // The coordinator restarts even with no free space.
  const uint32_t finished_frame_count = GetJob(job_id).frames_done();
  EXPECT_THAT(RunShell(temp_directory_, "head -c 8m /dev/zero >>" + padding_path).err,
              HasSubstr("No space left"));
  StartCoordinator();
  ASSERT_TRUE(WaitForJobState(job_id, "paused"));
  EXPECT_THAT(ExpectExitStatus(1, {"submit", "scene.gml"}), HasSubstr("disk is full"));

  std::filesystem::remove(padding_path);
  ExpectExitStatus(0, {"resume", job_id});
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(options));
  EXPECT_EQ(GetMetric("frames_total"), 40 - finished_frame_count);
}

TEST_F(Jobs, RejectsStoreOfLaterVersion) {
  coordinator_.reset();
  ASSERT_TRUE(store::SqliteDatabase::Open(temp_directory_ / "state/jobs.sqlite")
                  .value()
                  ->ExecuteScript("PRAGMA user_version = 1000")
                  .ok());
  const ProcessResult result = RunShell(
      temp_directory_, "tessera serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --state state");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("jobs.sqlite was written by a later version"));
}

TEST_F(Jobs, WaitValidatesOutputNamesFromCoordinator) {
  proto::Job job;
  job.mutable_bundle()->set_main_file("a.gml");
  proto::SourceBundle::File& file = *job.mutable_bundle()->add_files();
  file.set_name("a.gml");
  file.set_contents(MakeSphereScene("a.ppm"));
  job.mutable_options()->set_output_pattern("../escaped.ppm");
  const auto worker = StartWorker("worker");
  const std::string job_id = std::to_string(client::SubmitJob(ReadJoinFile(), job).value());
  EXPECT_THAT(ExpectExitStatus(1, {"wait", job_id, "--out-dir", "out"}),
              HasSubstr("starts with a dot"));
  EXPECT_EQ(temp_directory_.ReadContents("escaped.ppm"), "");
}

TEST_F(Jobs, ListsSceneNameWithInvalidUtf8) {
  temp_directory_.WriteFile("caf\xE9\x1B.gml", MakeSphereScene("a.ppm"));
  SubmitJob({}, "caf\xE9\x1B.gml");
  EXPECT_THAT(RunTessera({"jobs"}).out, HasSubstr(R"(caf?\x1B.gml)"));
  EXPECT_THAT(RunTessera({"jobs", "--json"}).out, HasSubstr(R"(caf?\u001b.gml)"));
}

}  // namespace
}  // namespace tessera::test
