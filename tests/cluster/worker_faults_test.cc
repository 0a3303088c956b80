// Faults of workers, as listed in docs/cluster.md.

#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <csignal>
#include <optional>
#include <string>

#include "common/base/version.h"
#include "coordinator/client/coordinator_client.h"
#include "tests/support/cluster_fixture.h"
#include "tests/support/fake_worker.h"
#include "tests/support/sanitizer.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class WorkerFaults : public ClusterFixture {
 protected:
  // Short enough for a test to outlast, and long enough for a worker on a loaded host to respond.
  // All other timeouts, and the keepalive period, are fractions of it.
  static constexpr int kPeerTimeoutSeconds = 5;

  void ShortenPeerTimeout() {
    SetEnvironment({fmt::format("TESSERA_TIMEOUT={}", kPeerTimeoutSeconds)});
    StartCoordinator();
  }

  // Returns the default thread count of a worker whose command is prefixed with `wrapper`.
  int GetDefaultThreadCount(const Command& wrapper) const {
    const Process worker(temp_directory_,
                         wrapper + Command{"tessera-worker", "--join", "state/worker.json"});
    const std::string label = "threads: ";
    EXPECT_TRUE(worker.WaitForStderr(label)) << worker.err();
    const std::string log = worker.err();
    return std::stoi(log.substr(log.find(label) + label.size()));
  }

  int CountWorkers() const { return client::ListWorkers(ReadJoinFile()).value().workers_size(); }
};

TEST_F(WorkerFaults, DiscardsSupersededResultOfStraggler) {
  temp_directory_.WriteFile("scene.gml", MakeVariedScene("a.exr"));
  const auto straggler = StartWorker("straggler");
  straggler->SendSignal(SIGSTOP);
  const std::string job_id = SubmitJob();
  ASSERT_TRUE(WaitUntil([&] { return IsWorkerBusy("straggler"); }));
  const auto worker = StartWorker("worker");
  ASSERT_TRUE(WaitForJobState(job_id, "done"));
  EXPECT_GT(GetMetric("beaten_batches_total"), 0);
  EXPECT_TRUE(FindWorker("straggler").value().overdue());

  straggler->SendSignal(SIGCONT);
  EXPECT_TRUE(WaitUntil([&] { return !FindWorker("straggler").value().overdue(); }));
  EXPECT_EQ(RunTessera({"wait", job_id, "--out-dir", "out"}).exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
  EXPECT_EQ(GetMetric("pixels_total"), 203 * 117);
}

TEST_F(WorkerFaults, FinishesJobWithoutStoppedWorkerAndReusesItAfterSigcont) {
  temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene());
  const std::array workers = {StartWorker("first"), StartWorker("second")};
  for (const int stopped_index : {0, 1}) {
    workers[stopped_index]->SendSignal(SIGSTOP);
    EXPECT_EQ(StartRender("out", {"--frames", "1-20"})->Wait().exit_code, 0);
    workers[stopped_index]->SendSignal(SIGCONT);
  }
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1-20"}));
  EXPECT_EQ(GetMetric("workers_lost_total"), 0);
}

TEST_F(WorkerFaults, ReplacesRestartedWorkerAndRequeuesItsBatches) {
  temp_directory_.WriteFile("scene.gml", MakeVariedScene());
  TcpFaultProxy proxy(ReadJoinFile().address());
  auto worker = StartWorker("node", {"--join", WriteProxyJoinFile(proxy, "worker.json")});
  worker->SendSignal(SIGSTOP);
  const auto client = StartRender("out");
  ASSERT_TRUE(WaitUntil([&] { return IsWorkerBusy("node"); }));
  proxy.DropAllTraffic();  // As in a power failure, the coordinator sees no disconnection.
  worker.reset();

  worker = StartWorker("node");
  EXPECT_EQ(CountWorkers(), 1);
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());

  const auto second_worker = StartWorker("node");
  EXPECT_TRUE(WaitUntil([&] { return CountWorkers() == 2; }))
      << "two connected workers may have the same name";
}

TEST_F(WorkerFaults, FinishesBatchThatOutlastsPeerTimeout) {
  ShortenPeerTimeout();
  temp_directory_.WriteFile("scene.gml", MakeLongRunningScene(1'000'000));
  const std::array workers = {StartWorker("first"), StartWorker("second")};
  // The image is one pixel. The sample count grows until its batch takes twice the timeout.
  int sample_count = 4;
  while (true) {
    const double seconds_before = GetMetric("trace_seconds_total");
    const ProcessResult result =
        StartRender("out", {"--samples", std::to_string(sample_count)})->Wait();
    ASSERT_EQ(result.exit_code, 0) << result.err;
    const double seconds = GetMetric("trace_seconds_total") - seconds_before;
    if (seconds >= 2 * kPeerTimeoutSeconds) break;
    sample_count = static_cast<int>(sample_count * 2.4 * kPeerTimeoutSeconds / seconds) + 1;
  }
  EXPECT_EQ(GetMetric("workers_lost_total"), 0);
}

TEST_F(WorkerFaults, ReassignsBatchesOfHungWorker) {
  temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene());
  std::atomic<int> held_batch_count = 0;
  const FakeWorker hung_worker(ReadJoinFile("worker.json"), "hung",
                               [&](const proto::Batch&, const image::PixelLayout&) {
                                 ++held_batch_count;
                                 return std::nullopt;
                               });
  const auto client = StartRender("out", {"--frames", "1-20"});
  ASSERT_TRUE(WaitUntil([&] { return held_batch_count > 0; }));
  const auto worker = StartWorker("worker");
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1-20"}));
  EXPECT_EQ(GetMetric("workers_lost_total"), 0)
      << "the batches must be reassigned before the peer timeout";
}

TEST_F(WorkerFaults, RejectsResultWithWrongSizeOrBatchId) {
  temp_directory_.WriteFile("scene.gml", MakeVariedScene());
  const auto healthy_worker = StartWorker("healthy");
  healthy_worker->SendSignal(SIGSTOP);
  const auto client = StartRender("out");
  ASSERT_TRUE(WaitUntil([&] { return IsWorkerBusy("healthy"); }));
  {
    // The first result has the ID of the healthy worker's batch, and the second is truncated.
    std::atomic<int> batch_count = 0;
    const auto make_invalid_result = [&](const proto::Batch& batch,
                                         const image::PixelLayout& layout) {
      const bool is_first = batch_count++ == 0;
      proto::BatchResult result;
      result.set_id(is_first ? 1 : batch.id());
      for (const image::Rect& strip : layout.SplitIntoStrips(GetBatchRect(batch))) {
        result.add_strips()->set_data(
            std::string(layout.GetByteCount(strip) - (is_first ? 0 : 1), 'x'));
      }
      return batch_count <= 2 ? std::optional(result) : std::nullopt;
    };
    const FakeWorker faulty_worker(ReadJoinFile("worker.json"), "faulty", make_invalid_result);
    ASSERT_TRUE(WaitUntil([&] { return GetMetric("workers_lost_total") == 1; }));
  }
  EXPECT_THAT(coordinator_->err(), HasSubstr("invalid result for batch"));
  EXPECT_EQ(GetMetric("pixels_total"), 0);
  healthy_worker->SendSignal(SIGCONT);
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
}

TEST_F(WorkerFaults, RequiresNoResolvableHostnameOrListeningPort) {
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  const Process worker(
      temp_directory_,
      {"unshare", "--map-root-user", "--uts", "sh", "-c",
       "hostname unresolvable.invalid && exec tessera-worker --join state/worker.json"});
  EXPECT_EQ(StartRender("out")->Wait().exit_code, 0);
  EXPECT_TRUE(FindWorker("unresolvable.invalid"));
  EXPECT_THAT(RunShell(temp_directory_, "ss -Hltunp").out,
              AllOf(HasSubstr(fmt::format("pid={},", coordinator_->pid())),
                    testing::Not(HasSubstr(fmt::format("pid={},", worker.pid())))));
}

TEST_F(WorkerFaults, KeepaliveKeepsIdleWorkerAndDropsStoppedWorker) {
  ShortenPeerTimeout();
  const auto worker = StartWorker("idle");
  absl::SleepFor(absl::Seconds(2 * kPeerTimeoutSeconds));
  EXPECT_GE(FindWorker("idle").value().seconds_connected(), 2 * kPeerTimeoutSeconds);
  EXPECT_EQ(GetMetric("workers_lost_total"), 0);

  worker->SendSignal(SIGSTOP);
  EXPECT_TRUE(WaitUntil([&] { return GetMetric("workers_lost_total") == 1; }))
      << "keepalive is disabled";
}

TEST_F(WorkerFaults, ReconnectsWithoutExponentialBackoff) {
  TcpFaultProxy proxy(ReadJoinFile().address());
  const auto worker = StartWorker("worker", {"--join", WriteProxyJoinFile(proxy, "worker.json")});
  coordinator_.reset();
  // With gRPC's default backoff, 12 attempts would take several times the timeout of WaitUntil.
  ASSERT_TRUE(WaitUntil([&] { return proxy.connection_count() > 12; }));
  StartCoordinator();
  const size_t attempt_count = proxy.connection_count();
  EXPECT_TRUE(WaitUntil([&] { return FindWorker("worker").has_value(); }));
  // One failed attempt may not have been counted yet. The next must succeed.
  EXPECT_LE(proxy.connection_count(), attempt_count + 2);
}

TEST_F(WorkerFaults, ToleratesClockSkew) {
  if (kSanitized) GTEST_SKIP() << "AddressSanitizer cannot start with libfaketime";
  temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene());
  const std::string faketime_library =
      RunShell(temp_directory_, "faketime now printenv LD_PRELOAD | tr -d '\\n'").out;
  const auto make_environment = [&](const std::string& clock_offset) {
    return Command{"LD_PRELOAD=" + faketime_library, "DONT_FAKE_MONOTONIC=1",
                   "FAKETIME=" + clock_offset};
  };
  ASSERT_NE(RunCommand(temp_directory_, make_environment("-20y") + Command{"date", "+%Y"}).out,
            RunCommand(temp_directory_, {"date", "+%Y"}).out);
  for (const char* clock_offset : {"-20y", "+9y"}) {
    SetEnvironment(make_environment(clock_offset));
    const auto worker = StartWorker(clock_offset + 1);
    SetEnvironment({});
    EXPECT_EQ(StartRender(clock_offset + 1, {"--frames", "1-3"})->Wait().exit_code, 0);
    EXPECT_EQ(ListFileDigests(clock_offset + 1), RenderLocalDigests({"--frames", "1-3"}));
    EXPECT_THAT(worker->err(), testing::Not(HasSubstr("keep trying")));
  }
}

TEST_F(WorkerFaults, RejectsWorkerOfAnotherVersion) {
  const ProcessResult result =
      RunCommand(temp_directory_, {WORKER_OF_ANOTHER_VERSION, "--join", "state/worker.json"});
  EXPECT_EQ(result.exit_code, 1);
  const auto has_both_versions =
      AllOf(HasSubstr("version " + GetVersion()), HasSubstr("version 0.0.1"));
  EXPECT_THAT(result.err, has_both_versions);
  EXPECT_THAT(coordinator_->err(), has_both_versions);
  EXPECT_EQ(GetMetric("workers"), 0);
}

TEST_F(WorkerFaults, LimitsThreadCountByAffinityCgroupQuotaAndSlurm) {
  if (GetDefaultThreadCount({"env", "-u", "SLURM_CPUS_PER_TASK"}) == 1)
    GTEST_SKIP() << "only one core is usable";
  EXPECT_EQ(GetDefaultThreadCount({"taskset", "-c", std::to_string(sched_getcpu())}), 1);
  EXPECT_EQ(GetDefaultThreadCount({"SLURM_CPUS_PER_TASK=1"}), 1);
  // Setting a real CPU quota requires root, so the cgroup v1 and v2 files are simulated.
  EXPECT_EQ(GetDefaultThreadCount({"unshare", "--map-root-user", "--mount", "sh", "-c", R"(
              root=/sys/fs/cgroup; mount -t tmpfs none $root && mkdir $root/cpu
              echo 100000 100000 >$root/cpu.max
              echo 100000 | tee $root/cpu/cpu.cfs_quota_us >$root/cpu/cpu.cfs_period_us
              exec "$@")",
                                   "sh"}),
            1);
}

}  // namespace
}  // namespace tessera::test
