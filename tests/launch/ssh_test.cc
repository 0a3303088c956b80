#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>

#include "tests/launch/sshd_fixture.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

Command MakeEndlessJobOptions() { return {"--frames", "1-100000", "--samples", "32"}; }
// Occurs in every join file, and in no executable.
constexpr const char* kJoinFileMarker = R"("secret": ")";

std::vector<std::string> GetLinesForHost(const std::string& host, const std::string& log) {
  std::vector<std::string> lines = absl::StrSplit(log, '\n');
  std::erase_if(lines, [&](const auto& line) { return line.find(" " + host + ": ") == line.npos; });
  return lines;
}

class RenderOnHosts : public SshdTest {
 protected:
  static bool WaitForHostMessage(const Process& launcher, int host, const std::string& text,
                                 size_t min_count = 1) {
    return WaitUntil([&] {
      return std::ranges::count_if(GetLinesForHost(GetHostAddress(host), launcher.err()),
                                   [&](const auto& line) {
                                     return line.find(text) != std::string::npos;
                                   }) >= static_cast<ptrdiff_t>(min_count);
    });
  }
  static bool WaitForAllJoined(const Process& launcher) {
    return WaitForHostMessage(launcher, 1, "joined") && WaitForHostMessage(launcher, 2, "joined") &&
           WaitForHostMessage(launcher, 3, "joined");
  }
};

TEST_F(RenderOnHosts, OutputIsIdenticalAfterPartitionAndHostFailure) {
  const auto render = StartRenderOnHosts(MakeLongJobOptions());
  ASSERT_TRUE(WaitForAllJoined(*render)) << render->err();
  ASSERT_TRUE(WaitUntil([&] { return !render->out().empty(); }));
  // With the third worker suspended, only the two hosts that reconnect can finish the job.
  const std::string suspended_pid = ListWorkerProcesses(3).at(0).substr(6);
  RunExpectingSuccess("kill -STOP " + suspended_pid);
  SetNetworkConnected(1, false);
  StopHost(2);
  ASSERT_TRUE(WaitForHostMessage(*render, 1, "warning")) << render->err();
  ASSERT_TRUE(WaitForHostMessage(*render, 2, "warning")) << render->err();
  EXPECT_TRUE(WaitUntil([&] { return ListWorkerProcesses(1).empty(); }))
      << "the worker outlived its connection";

  const size_t output_size = render->out().size();
  SetNetworkConnected(1, true);
  ASSERT_TRUE(WaitUntil([&] { return render->out().size() > output_size; })) << render->err();
  SetNetworkConnected(1, false);
  StartHost(2);
  ASSERT_TRUE(WaitForHostMessage(*render, 2, "joined", 2)) << render->err();
  SetNetworkConnected(1, true);
  RunExpectingSuccess("kill -CONT " + suspended_pid);

  const ProcessResult result = render->Wait();
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(MakeLongJobOptions()));
  EXPECT_EQ(FindTextOnHosts(kJoinFileMarker), "");
  EXPECT_TRUE(WaitUntil([&] { return HasNoUserProcesses(); }));
}

TEST_F(RenderOnHosts, CachesWorkerAndUsesNoHostLibrary) {
  const std::string list_cache = "ls -li --full-time home*/.cache/tessera/*/";
  std::string cache;
  for (int run = 0; run < 2; ++run) {
    const auto render = StartRenderOnHosts(MakeEndlessJobOptions());
    ASSERT_TRUE(WaitForAllJoined(*render)) << render->err();
    EXPECT_EQ(RunExpectingSuccess("grep -o '/.*[.]so.*' " + ListWorkerProcesses(1).at(0) +
                                  "/maps | cut -d/ -f-5 | sort -u"),
              "/run/home/.cache/tessera\n");
    EXPECT_EQ(FindTextOnHosts(kJoinFileMarker), "");
    if (run == 0) cache = RunExpectingSuccess(list_cache);
  }
  EXPECT_EQ(RunExpectingSuccess(list_cache), cache);

  // Simulates corruption by a power failure.
  ASSERT_TRUE(WaitUntil([&] { return HasNoUserProcesses(); }));
  RunExpectingSuccess("truncate --size 0 home1/.cache/tessera/*/libtbb.so*");
  const auto render = StartRenderOnHosts(MakeEndlessJobOptions());
  EXPECT_TRUE(WaitForAllJoined(*render)) << render->err();
}

TEST_F(RenderOnHosts, LeavesNoProcessAfterSigintOrSigkill) {
  for (const int signal : {SIGINT, SIGKILL}) {
    const auto render = StartRenderOnHosts(MakeEndlessJobOptions());
    ASSERT_TRUE(WaitForAllJoined(*render)) << render->err();
    EXPECT_THAT(ListWorkerProcesses(2), SizeIs(1));
    render->SendSignal(signal);
    EXPECT_EQ(render->Wait().exit_code, 128 + signal);
    EXPECT_TRUE(signal == SIGKILL || ListWorkerProcesses(2).empty())
        << "Ctrl-C waits for the workers";
    EXPECT_TRUE(WaitUntil([&] { return HasNoUserProcesses(); }));
    EXPECT_TRUE(WaitUntil([&] {
      return RunExpectingSuccess("ss --no-header --tcp state established dport 22").empty();
    }));
    EXPECT_EQ(FindTextOnHosts(kJoinFileMarker), "");
  }
}

TEST_F(RenderOnHosts, ReportsEachFailedHostOnceAndContinues) {
  StopHost(2);
  StartHost(2, {"setarch", "linux32"});
  RunExpectingSuccess(
      R"(printf 'Host unknown-key\n HostName 10.77.0.13\n HostKeyAlias unknown-key\n' >>head/.ssh/config)");
  temp_directory_.WriteFile(
      "hosts.txt", "10.77.0.11\n10.77.0.12\n127.0.0.1:9\nnobody@10.77.0.13\nunknown-key\n");
  const auto render = StartRenderOnHosts(MakeLongJobOptions());
  const ProcessResult result = render->Wait();
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(MakeLongJobOptions()));
  EXPECT_THAT(GetLinesForHost(GetHostAddress(2), result.err),
              ElementsAre(HasSubstr("but this worker is for Linux")));
  EXPECT_THAT(GetLinesForHost("127.0.0.1:9", result.err),
              ElementsAre(HasSubstr("Connection refused")));
  EXPECT_THAT(GetLinesForHost("nobody@10.77.0.13", result.err),
              ElementsAre(HasSubstr("Permission denied")));
  EXPECT_THAT(GetLinesForHost("unknown-key", result.err), ElementsAre(HasSubstr("host key")));
  EXPECT_THAT(result.err, Not(HasSubstr("Quota")));
}

TEST_F(RenderOnHosts, ReportsUnreachableCoordinator) {
  const ProcessResult result =
      StartRenderOnHosts({"--advertise", "10.77.0.12", "--listen", "0.0.0.0:7420"})->Wait();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(GetLinesForHost(GetHostAddress(1), result.err),
              ElementsAre(AllOf(HasSubstr("10.77.0.12:7420: Connection refused"),
                                HasSubstr("--advertise"))));
  EXPECT_THAT(result.err, HasSubstr("no host could start a worker"));
  EXPECT_TRUE(WaitUntil([&] { return HasNoUserProcesses(); }));
}

using LaunchSsh = RenderOnHosts;

TEST_F(LaunchSsh, StartsOneWorkerOnEachHostUntilStop) {
  RunExpectingSuccess(
      "echo artist@10.77.0.11:22 threads=1 >>hosts.txt");  // An alias of the first host.
  RunExpectingSuccess(
      "install -m 666 /dev/null /run/stdin_log; echo 'exec < <(tee -a /run/stdin_log)' "
      ">home2/.bashrc");
  const ProcessResult first = RunTessera({"launch", "ssh", "hosts.txt"});
  ASSERT_EQ(first.exit_code, 0) << first.err;
  // The ssh sessions have ended, and only the workers remain.
  ASSERT_TRUE(WaitUntil(
      [&] { return ListUserProcesses(1).size() == 1 && ListUserProcesses(2).size() == 1; }));
  EXPECT_THAT(ListWorkerNames(), SizeIs(3));
  EXPECT_THAT(coordinator_->err(), HasSubstr("worker 10.77.0.12 at 10.77.0.12:"));
  EXPECT_THAT(RunExpectingSuccess("cat home2/.local/state/tessera/workers/*.log"),
              HasSubstr("joined 10.77.0.1:"));

  // The launcher was given join.json, but must send only the worker secret.
  const std::string stdin_log = RunExpectingSuccess("cat /run/stdin_log");
  EXPECT_NE(stdin_log.find(ReadJoinFile("worker.json").secret()), std::string::npos);
  EXPECT_EQ(stdin_log.find(ReadJoinFile("join.json").secret()), std::string::npos);
  EXPECT_EQ(FindTextOnHosts(ReadJoinFile("worker.json").secret()), "");

  const std::vector<std::string> original_worker = ListWorkerProcesses(2);
  RunExpectingSuccess("sed -i '3s/threads=1/threads=2/' hosts.txt");
  const ProcessResult second =
      RunTessera({"launch", "ssh", "hosts.txt", "--join", "state/worker.json"});
  EXPECT_THAT(GetLinesForHost(GetHostAddress(2), second.err),
              ElementsAre(HasSubstr("already running")));
  EXPECT_EQ(ListWorkerProcesses(2), original_worker);
  EXPECT_THAT(ListWorkerProcesses(3), SizeIs(1));
  EXPECT_EQ(FindWorker(GetHostAddress(3)).value().threads(), 2);

  coordinator_.reset();
  StopHost(3);
  const ProcessResult stop = RunTessera({"stop"});
  EXPECT_EQ(stop.exit_code, 1);
  EXPECT_THAT(stop.err, HasSubstr("1 of 4 hosts may still have a worker"));
  EXPECT_THAT(ListWorkerProcesses(1), IsEmpty());
  EXPECT_THAT(ListWorkerProcesses(2), IsEmpty());
  StartHost(3);
  EXPECT_EQ(RunTessera({"stop"}).err, "tessera: 10.77.0.13: was not running\n");
  EXPECT_EQ(RunTessera({"stop"}).err, "tessera: there is nothing to stop\n");
}

TEST_F(LaunchSsh, KeepRestartsWorkerAfterReboot) {
  StopHost(3);
  const auto supervisor = StartTessera({"launch", "ssh", "hosts.txt", "--keep"});
  ASSERT_TRUE(WaitForHostMessage(*supervisor, 3, "warning")) << supervisor->err();
  StartHost(3);
  ASSERT_TRUE(WaitForAllJoined(*supervisor)) << supervisor->err();

  const std::vector<std::string> original_worker = ListWorkerProcesses(1);
  ExpectJobCompletesAfterFault([&] {
    SetNetworkConnected(1, false);
    StopHost(2);
    StartHost(2);
    EXPECT_TRUE(WaitForHostMessage(*supervisor, 2, "joined", 2)) << supervisor->err();
    EXPECT_TRUE(WaitForHostMessage(*supervisor, 1, "warning")) << supervisor->err();
    SetNetworkConnected(1, true);
  });
  EXPECT_TRUE(WaitForHostMessage(*supervisor, 1, "already running")) << supervisor->err();
  EXPECT_EQ(ListWorkerProcesses(1), original_worker);
  EXPECT_TRUE(WaitUntil([&] {
    return ListWorkerNames() == Command{GetHostAddress(1), GetHostAddress(2), GetHostAddress(3)};
  }));

  // The supervisor keeps a worker that a later launch has started with different settings.
  temp_directory_.WriteFile("one.txt", GetHostAddress(3) + " threads=2");
  EXPECT_EQ(RunTessera({"launch", "ssh", "one.txt"}).exit_code, 0);
  EXPECT_TRUE(WaitForHostMessage(*supervisor, 3, "already running")) << supervisor->err();
  EXPECT_EQ(FindWorker(GetHostAddress(3)).value().threads(), 2);

  EXPECT_EQ(RunTessera({"stop"}).exit_code, 0);
  EXPECT_EQ(supervisor->Wait().exit_code, 0);
  EXPECT_TRUE(WaitUntil([&] { return HasNoUserProcesses(); }));
}

// A network failure is retried within seconds, and any other failure after ten minutes.
TEST_F(LaunchSsh, KeepRetriesUntilCoordinatorIsReachable) {
  const auto supervisor =
      StartTessera({"launch", "ssh", "hosts.txt", "--keep", "--advertise", "10.77.0.2"});
  ASSERT_TRUE(WaitForHostMessage(*supervisor, 1, "no connection to the coordinator"))
      << supervisor->err();
  RunExpectingSuccess("ip address add 10.77.0.2/24 dev bridge0");
  EXPECT_TRUE(WaitForAllJoined(*supervisor)) << supervisor->err();
  EXPECT_EQ(RunTessera({"stop"}).exit_code, 0);
}

TEST_F(LaunchSsh, WorkerExitsIfItCannotJoin) {
  const ProcessResult result = RunTessera({"launch", "ssh", "hosts.txt", "--advertise", "nowhere"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(GetLinesForHost(GetHostAddress(1), result.err),
              ElementsAre(HasSubstr("coordinator at nowhere:")));
  EXPECT_TRUE(WaitUntil([&] { return HasNoUserProcesses(); }));
}

}  // namespace
}  // namespace tessera::test
