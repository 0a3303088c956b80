// Workers on hosts that people also use, and the cancellation of their batches.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

#include "common/text/hour_range.h"
#include "coordinator/dispatch/worker_roster.h"
#include "tests/cluster/stored_jobs.h"
#include "tests/support/scenes.h"
#include "worker/runtime/availability_monitor.h"

namespace tessera::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;

class Desktops : public StoredJobs {
 protected:
  // Submits a job whose first batch takes minutes, and returns once `worker_name` has that batch.
  std::string StartEndlessJob(const std::string& worker_name) {
    temp_directory_.WriteFile("endless.gml", MakeLongRunningScene(1'000'000));
    std::string job_id = SubmitJob({"--samples", "1024"}, "endless.gml");
    EXPECT_TRUE(WaitUntil([&] { return IsWorkerBusy(worker_name); }));
    return job_id;
  }

  // Waits until the worker has `state`, and no batch.
  [[nodiscard]] bool WaitUntilStopped(const std::string& name, const std::string& state) const {
    return WaitUntil([&] {
      const auto worker = FindWorker(name);
      return worker && worker->state() == state && worker->batches_in_flight() == 0;
    });
  }
};

TEST_F(Desktops, DrainMovesRunningBatchToAnotherWorker) {
  const auto desktop = StartWorker("oak");
  StartEndlessJob("oak");
  ExpectExitStatus(0, {"drain", "oak"});
  EXPECT_TRUE(WaitUntilStopped("oak", "drained"));
  const auto other = StartWorker("elm");
  EXPECT_TRUE(WaitUntil([&] { return IsWorkerBusy("elm"); }));
  EXPECT_FALSE(IsWorkerBusy("oak"));
  EXPECT_EQ(GetMetric("workers_lost_total"), 0);
}

TEST_F(Desktops, DrainOutlastsReconnectionAndRestart) {
  temp_directory_.WriteFile("scene.gml", MakeVariedScene());
  auto worker = StartWorker("oak");
  EXPECT_THAT(ExpectExitStatus(1, {"drain", "ash"}), HasSubstr("there is no worker \"ash\""));
  AddUser("ann");
  EXPECT_THAT(ExpectExitStatus(1, {"drain", "oak", "--join", "ann.json"}),
              HasSubstr("administrator"));
  ExpectExitStatus(0, {"drain", "oak"});
  worker.reset();
  StartCoordinator();
  EXPECT_THAT(RunTessera({"workers"}).out, ContainsRegex("oak .*offline,drained"));

  worker = StartWorker("oak");
  const auto client = StartRender("out");
  ASSERT_TRUE(client->WaitForStderr("waiting for a worker"));
  EXPECT_EQ(FindWorker("oak").value().state(), "drained");
  EXPECT_EQ(GetMetric("pixels_total"), 0);
  ExpectExitStatus(0, {"undrain", "oak"});
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
}

TEST_F(Desktops, ListsDisconnectedWorkerWithNumbersInJson) {
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  auto worker = StartWorker("oak");
  ASSERT_EQ(StartRender("out")->Wait().exit_code, 0);
  worker.reset();
  ASSERT_TRUE(WaitUntil([&] { return !FindWorker("oak"); }));
  EXPECT_THAT(RunTessera({"workers"}).out, ContainsRegex("oak .* offline .* ago"));
  const std::string json = RunTessera({"workers", "--json"}).out;
  EXPECT_THAT(json, HasSubstr(R"("connected": false)"));
  EXPECT_THAT(json, HasSubstr(R"("pixels_traced": 432)"));
}

TEST_F(Desktops, CancelledBatchIsListedUntilWorkerStopsIt) {
  const auto worker = StartWorker("oak");
  const std::string job_id = StartEndlessJob("oak");
  worker->SendSignal(SIGSTOP);
  ExpectExitStatus(0, {"cancel", job_id});
  ExpectExitStatus(0, {"remove", job_id});
  EXPECT_TRUE(IsWorkerBusy("oak"));
  EXPECT_NE(FindWorker("oak").value().state(), "idle");
  worker->SendSignal(SIGCONT);
  EXPECT_TRUE(WaitUntilStopped("oak", "idle"));
}

// A block of either scene takes far longer than the wait's timeout.
TEST_F(Desktops, CancelInterruptsSlowBlock) {
  const auto worker = StartWorker("oak");
  for (const auto& [name, define] :
       {std::pair("many_lights.gml", "N=20000"), {"nested_csg.gml", "N=5000"}}) {
    const std::string job_id = SubmitJob({"-D", define, "--samples", "1024", "--size", "16x16"},
                                         GetSourceDirectory() / "tests/regressions" / name);
    ASSERT_TRUE(WaitUntil([&] { return IsWorkerBusy("oak"); }));
    ExpectExitStatus(0, {"cancel", job_id});
    EXPECT_TRUE(WaitUntilStopped("oak", "idle")) << name;
  }
}

TEST_F(Desktops, HoursFollowWorkersLocalTime) {
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  const int utc_hour = std::stoi(RunShell(temp_directory_, "date -u +%H").out);
  const Command options = {"--hours", fmt::format("{}-{}", utc_hour, (utc_hour + 2) % 24)};
  SetEnvironment({"TZ=XXX-12"});
  const auto day_worker = StartWorker("day", options);
  SetEnvironment({"TZ=UTC0"});
  const auto night_worker = StartWorker("night", options);
  EXPECT_EQ(StartRender("out", {"--frames", "1-10"})->Wait().exit_code, 0);
  EXPECT_EQ(FindWorker("day").value().state(), "off-hours");
  EXPECT_EQ(FindWorker("day").value().bytes_sent(), 0);

  const ProcessResult result = RunCommand(temp_directory_, {"tessera-worker", "--hours", "6pm-8"});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.err, HasSubstr("as in 18-8"));
}

// The worker reads a /proc/stat that the test writes, since other tests load the real processors.
TEST_F(Desktops, WhenIdleHandsBackBatchWhileHostIsInUse) {
  temp_directory_.WriteFile("stat", "cpu 1000000 0 0\n");
  SetEnvironment({"unshare", "--map-root-user", "--mount", "sh", "-c",
                  R"(mount --bind stat /proc/stat && exec "$@")", "sh"});
  const auto worker = StartWorker("oak", {"--when-idle"});
  SetEnvironment({});
  StartEndlessJob("oak");
  int64_t user_ticks = 1'000'000;
  EXPECT_TRUE(WaitUntil([&] {
    std::fstream(temp_directory_ / "stat") << "cpu " << (user_ticks += 500) << std::flush;
    const proto::WorkerList::Worker info = FindWorker("oak").value();
    return info.state() == "in-use" && info.batches_in_flight() == 0;
  }));
  EXPECT_TRUE(WaitUntil([&] { return IsWorkerBusy("oak"); }));
}

TEST_F(Desktops, LowersAutogroupPriorityOnlyInOwnSession) {
  if (!std::filesystem::exists("/proc/self/autogroup")) GTEST_SKIP() << "no autogroups";
  const auto read_autogroup = [&](const Command& wrapper, const std::string& name) {
    SetEnvironment(wrapper);
    const auto worker = StartWorker(name, {"--nice", "10"});
    return RunShell(temp_directory_, fmt::format("cat /proc/{}/autogroup", worker->pid())).out;
  };
  const std::string test_autogroup = RunShell(temp_directory_, "cat /proc/self/autogroup").out;
  EXPECT_THAT(read_autogroup({"setsid"}, "launched"), EndsWith(" nice 19\n"));
  EXPECT_EQ(read_autogroup({}, "foreground"), test_autogroup);
}

TEST(WorkerRoster, ListsDisconnectedWorkerForOneDayUnlessDrained) {
  dispatch::WorkerRoster roster;
  for (const char* name : {"elm", "oak"}) {
    proto::WorkerList::Worker worker;
    worker.set_name(name);
    roster.RecordDisconnection(worker, /*now_seconds=*/100);
  }
  ASSERT_TRUE(roster.SetDrained("oak", true).ok());
  const auto list_names = [&](double now_seconds) {
    proto::WorkerList list;
    roster.AppendOfflineWorkers(now_seconds, list);
    std::string names;
    for (const proto::WorkerList::Worker& worker : list.workers()) names += worker.name() + " ";
    return names;
  };
  EXPECT_EQ(list_names(86'499), "elm oak ");
  EXPECT_EQ(list_names(86'501), "oak ");
}

TEST(HourRange, WrapsAroundMidnightAndExcludesEnd) {
  const auto list_hours = [](const std::string& text) {
    std::string hours;
    for (int hour = 0; hour < 24; ++hour) hours += ParseHourRange(text)->Contains(hour) ? '#' : '.';
    return hours;
  };
  EXPECT_EQ(list_hours("18-8"), "########..........######");
  EXPECT_EQ(list_hours("08-18"), "........##########......");
  EXPECT_EQ(list_hours("22-0"), list_hours("22-24"));
  EXPECT_EQ(list_hours("0-24"), std::string(24, '#'));
  for (const char* text : {"", "8", "8-8", "24-0", "8-25", "-1-8", "8:30-18"}) {
    EXPECT_FALSE(ParseHourRange(text)) << text;
  }
}

TEST(HostLoadFilter, IgnoresShortBurstsAndPauses) {
  runtime::HostLoadFilter filter;
  std::string states;
  for (const char load : std::string(".#.##.....#..........")) {
    filter.AddSample(load == '#' ? 1.0 : 0.1, /*seconds=*/1);
    states += filter.is_in_use() ? '#' : '.';
  }
  EXPECT_EQ(states, "....################.");
}

}  // namespace
}  // namespace tessera::test
