// Tests that a coordinator stays up, and loses no work, under load and across restarts.

#include <absl/cleanup/cleanup.h>
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "common/rpc/address.h"
#include "tests/cluster/stored_jobs.h"
#include "tests/support/fake_worker.h"
#include "tests/support/sanitizer.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::IsEmpty;

class CoordinatorLoad : public StoredJobs {
 protected:
  CoordinatorLoad() { temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene()); }

  // Returns the number after `key` in the coordinator's /proc/PID/status.
  int64_t ReadProcessStatus(const std::string& key) const {
    std::ifstream file(fmt::format("/proc/{}/status", coordinator_->pid()));
    for (std::string word; file >> word && word != key;) {
    }
    int64_t value = 0;
    EXPECT_TRUE(file >> value) << key;
    return value;
  }

  int CountJobs(const std::string& state) const {
    return static_cast<int>(GetMetric("jobs{state=\"" + state + "\"}"));
  }

  // Renders some batches of job 1, and returns its progress, which is then constant.
  double RenderPartOfImage() {
    const double batch_count = GetMetric("batches_total");
    const HoldingWorker worker(ReadJoinFile("worker.json"), "holding",
                               [](int batch_index, int) { return batch_index >= 2; });
    EXPECT_TRUE(WaitUntil([&] { return GetMetric("batches_total") == batch_count + 2; }));
    rendered_pixel_count_ += GetMetric("pixels_total");
    const double progress = rendered_pixel_count_ / (203 * 117);
    EXPECT_TRUE(WaitUntil([&] { return GetJob("1").progress() > progress - 1e-5; }));
    return progress;
  }

  double rendered_pixel_count_ = 0;
};

TEST_F(CoordinatorLoad, BoundsThreadsAndMemoryFor11000Jobs) {
  SubmitJob({"--frames", "1-1000"});
  coordinator_.reset();
  RunSql(kAdd11000JobsSql);
  StartCoordinator();
  ASSERT_TRUE(WaitUntil([&] { return !temp_directory_.ListFiles("state/jobs/32").empty(); }));
  EXPECT_EQ(CountJobs("queued"), 10'000);
  EXPECT_EQ(CountJobs("paused"), 1000);
  EXPECT_EQ(client::ListJobs(ReadJoinFile()).value().jobs_size(), 11'032);
  EXPECT_LT(ReadProcessStatus("Threads:"), 64);
  if (!kSanitized) {
    EXPECT_LT(ReadProcessStatus("VmHWM:"), 500'000);
  }
}

TEST_F(CoordinatorLoad, UnloadsPausedAndOutrankedJobs) {
  proto::Job job;
  job.mutable_bundle()->set_main_file("a.gml");
  proto::SourceBundle::File& file = *job.mutable_bundle()->add_files();
  file.set_name("a.gml");
  file.set_contents(MakeSphereScene("a.ppm"));
  for (int priority = 1; priority <= 40; ++priority) {
    job.set_priority(priority);
    ASSERT_TRUE(client::SubmitJob(ReadJoinFile(), job).ok());
  }
  // Without a worker, each loaded job has the temporary file of one image.
  EXPECT_TRUE(WaitUntil([&] { return temp_directory_.ListFiles("state/jobs").size() == 32; }));
  EXPECT_TRUE(WaitForJobState("8", "queued"));
  ExpectExitStatus(0, {"pause", "1-40"});
  EXPECT_TRUE(WaitUntil([&] { return temp_directory_.ListFiles("state/jobs").empty(); }));
}

TEST_F(CoordinatorLoad, QueuesJobsOverMemoryBudget) {
  temp_directory_.WriteFile(
      "scene.gml",
      fmt::format(
          "{} sphere /ball 1.0 1.0 1.0 point [ ] 0 5000 {{ /i ball i real time 9.0 translate "
          "}} gather apply 1 90.0 8 8 \"a.ppm\" render",
          kWhiteShader)
          .insert(0, "#include \"std.ins\"\n"));
  StartCoordinator({"--memory", "100kB"});
  for (const char* const frames : {"1-2", "3-4", "5-6"}) SubmitJob({"--frames", frames});
  EXPECT_TRUE(WaitUntil([&] { return CountJobs("queued") == 2; }));
  const auto worker = StartWorker("worker");
  EXPECT_TRUE(WaitUntil([&] { return CountJobs("done") == 3; }));
}

TEST_F(CoordinatorLoad, FinishesJobDespiteLoopingJobsOfLowerPriority) {
  constexpr const char* kSpin =
      "{ /self /n n 0 eqi { } { n 1 subi self self apply } if } /spin "
      "frame 1 eqi { 0 } { COUNT } if spin spin apply";
  temp_directory_.WriteFile("scene.gml", kSpin + MakeMovingSphereScene());
  // With this factor, a loop takes minutes to reach the step limit, and there is one slot.
  StartCoordinator({"--max-limit-factor", "64", "--memory", "1GB"});
  const auto worker = StartWorker("worker");
  for (int i = 0; i < 4; ++i) {
    SubmitJob({"-D", "COUNT=-1", "--frames", "1-2", "--limit-factor", "64", "--priority", "-9"});
  }
  EXPECT_TRUE(WaitForJobState(SubmitJob({"-D", "COUNT=0", "--priority", "-9"}), "done"));
  EXPECT_TRUE(WaitForJobState(SubmitJob({"-D", "COUNT=10000000", "--frames", "1-2"}), "done"));
  EXPECT_EQ(CountJobs("running"), 4);
}

TEST_F(CoordinatorLoad, AcceptsConnectionsAfterBurstPastDescriptorLimit) {
  SetEnvironment({"prlimit", "--nofile=256"});
  StartCoordinator();
  const auto worker = StartWorker("worker");
  {
    std::vector<int> socket_fds;
    const absl::Cleanup close_sockets = [&] {
      for (const int fd : socket_fds) close(fd);
    };
    const sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(rpc::ParseAddress(ReadJoinFile().address())->port),
        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    while (socket_fds.size() < 300) {
      socket_fds.push_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
      ASSERT_EQ(
          connect(socket_fds.back(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)),
          0);
    }
    // The coordinator closes the excess connections, and keeps descriptors for other uses.
    char byte = 0;
    EXPECT_EQ(read(socket_fds.back(), &byte, 1), 0);
    EXPECT_EQ(GetMetric("workers"), 1);
  }
  ASSERT_TRUE(WaitUntil([&] { return client::ListJobs(ReadJoinFile()).ok(); }));
  EXPECT_TRUE(WaitForJobState(SubmitJob(), "done"));
}

TEST_F(CoordinatorLoad, KeepsUnfinishedImageAcrossPauseStopAndSigkill) {
  temp_directory_.WriteFile("scene.gml", MakeVariedScene("a.png"));
  SubmitJob();
  double progress = RenderPartOfImage();
  ExpectExitStatus(0, {"pause", "1"});
  coordinator_->SendSignal(SIGTERM);
  ASSERT_EQ(coordinator_->Wait().exit_code, 0);
  StartCoordinator();
  EXPECT_NEAR(GetJob("1").progress(), progress, 1e-5);

  ExpectExitStatus(0, {"resume", "1"});
  RenderPartOfImage();
  coordinator_->SendSignal(SIGTERM);
  ASSERT_EQ(coordinator_->Wait().exit_code, 0);
  StartCoordinator();

  progress = RenderPartOfImage();
  ASSERT_TRUE(WaitUntil([&] {
    return std::stod(RunSql("SELECT progress_millionths FROM jobs")) > progress * 1e6 - 10;
  }));
  coordinator_.reset();
  // As after a crash during a write.
  RunScript("echo 'the start of an incomplete record' >>state/jobs/1/checkpoints/0-0");
  StartCoordinator();
  const auto worker = StartWorker("worker");
  ExpectExitStatus(0, {"wait", "1", "--out-dir", "out"});
  EXPECT_EQ(rendered_pixel_count_ + GetMetric("pixels_total"), 203 * 117);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
  EXPECT_THAT(temp_directory_.ListFiles("state/jobs/1/checkpoints"), IsEmpty());
}

}  // namespace
}  // namespace tessera::test
