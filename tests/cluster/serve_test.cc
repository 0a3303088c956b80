#include <gmock/gmock.h>
#include <sys/resource.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <string>

#include "tests/support/cluster_fixture.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

using Serve = ClusterFixture;

TEST_F(Serve, ListsConnectedWorkers) {
  const auto worker = StartWorker("node 1");
  EXPECT_THAT(RunShell(temp_directory_, "tessera workers --join state/join.json").out,
              testing::ContainsRegex("\nnode 1 +127.0.0.1:[0-9]+ +1 +[a-z0-9]+ +idle"));
  EXPECT_THAT(RunShell(temp_directory_, "TESSERA_JOIN=state/join.json tessera workers --json").out,
              HasSubstr(R"("name": "node 1")"));
  worker->SendSignal(SIGTERM);
  EXPECT_EQ(worker->Wait().exit_code, 0);
  EXPECT_TRUE(WaitUntil([&] { return !FindWorker("node 1"); }));
}

TEST_F(Serve, ClientReportsMissingWorkerWithStartCommand) {
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  const auto client = StartRender("out");
  ASSERT_TRUE(WaitUntil([&] { return !client->err().empty(); }));
  EXPECT_THAT(client->err(), testing::AllOf(HasSubstr("waiting for a worker"),
                                            HasSubstr("tessera-worker --join")));
  const auto worker = StartWorker("worker");
  EXPECT_EQ(client->Wait().exit_code, 0);
}

TEST_F(Serve, RemovesAttachedJobWhenClientDisconnects) {
  temp_directory_.WriteFile("scene.gml", MakeSlowScene());
  const auto worker = StartWorker("worker");
  const auto client = StartRender("out", {"--size", "30000x30000"});
  ASSERT_TRUE(WaitUntil([&] { return IsWorkerBusy("worker"); }));
  client->SendSignal(SIGINT);
  EXPECT_TRUE(WaitUntil([&] { return FindWorker("worker").value().batches_in_flight() == 0; }));
  EXPECT_TRUE(WaitUntil([&] { return !FindJob("1"); }));
  EXPECT_THAT(temp_directory_.ListFiles("state/jobs"), testing::IsEmpty());
}

TEST_F(Serve, WorkerThreadsHaveLowPriorityByDefault) {
  const Process worker(temp_directory_, {"tessera-worker", "--join", "state/worker.json"});
  ASSERT_TRUE(WaitUntil([&] { return GetMetric("workers") == 1; }));
  for (const auto& task :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", worker.pid()))) {
    errno = 0;
    const int niceness = getpriority(PRIO_PROCESS, std::stoi(task.path().filename()));
    EXPECT_TRUE(niceness >= 10 || errno == ESRCH);
  }
}

TEST_F(Serve, WorkerReturnsBatchesOnSigterm) {
  temp_directory_.WriteFile("scene.gml", MakeVariedScene());
  const auto terminated_worker = StartWorker("terminated");
  terminated_worker->SendSignal(SIGSTOP);  // Keeps its batches in flight until SIGTERM is pending.
  const auto client = StartRender("out");
  ASSERT_TRUE(WaitUntil([&] { return IsWorkerBusy("terminated"); }));
  terminated_worker->SendSignal(SIGTERM);
  terminated_worker->SendSignal(SIGCONT);
  EXPECT_EQ(terminated_worker->Wait().exit_code, 0);
  const auto replacement_worker = StartWorker("replacement");
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
  EXPECT_EQ(GetMetric("workers_lost_total"), 0);
}

TEST_F(Serve, MetricsReportTotalsAndOmitNames) {
  temp_directory_.WriteFile("secret.gml", MakeMovingSphereScene("secret.ppm"));
  const auto worker = StartWorker("secret");
  ASSERT_TRUE(WaitForJobState(SubmitJob({"--frames", "1-3"}, "secret.gml"), "done"));
  EXPECT_EQ(GetMetric("workers"), 1);
  EXPECT_EQ(GetMetric("frames_total"), 3);
  EXPECT_EQ(GetMetric("pixels_total"), 3 * 64 * 48);
  EXPECT_EQ(GetMetric("jobs{state=\"done\"}"), 1);
  EXPECT_THAT(FetchMetrics(), testing::AllOf(HasSubstr("# TYPE tessera_frames_total counter\n"),
                                             testing::Not(HasSubstr("secret"))));
}

TEST_F(Serve, ClientReportsAddressOfUnreachableCoordinator) {
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  coordinator_->SendSignal(SIGTERM);
  EXPECT_EQ(coordinator_->Wait().exit_code, 0);
  const ProcessResult result = StartRender("out")->Wait();
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_THAT(result.err,
              HasSubstr("no connection to the coordinator at " + ReadJoinFile().address()));
}

}  // namespace
}  // namespace tessera::test
