// Logins through a jump host, rejected logins, and a home directory that hosts share.

#include <absl/strings/match.h>
#include <absl/time/clock.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <string>

#include "tests/launch/sshd_fixture.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

class SshLogin : public SshdTest {
 protected:
  void AppendSshConfig(const std::string& text) const {
    temp_directory_.WriteFile("head/.ssh/config",
                              temp_directory_.ReadContents("head/.ssh/config") + text);
  }

  void RestartHost(int host, const std::string& sshd_options) {
    StopHost(host);
    StartHost(host, {}, "-o LogLevel=VERBOSE " + sshd_options);
  }

  // Keeps a worker on `target`, expects the warning `cause`, and expects that the sshd of `host`
  // gets no second connection within several retry intervals.
  void ExpectOneLoginAttempt(const std::string& target, int host, const std::string& cause) const {
    const size_t log_offset = GetSshdLog(host).size();
    temp_directory_.WriteFile("hosts.txt", target + "\n");
    const Process launcher(temp_directory_, {"tessera", "launch", "ssh", "hosts.txt", "--keep",
                                             "--join", "state/join.json"});
    ASSERT_TRUE(WaitUntil([&] { return absl::StrContains(launcher.err(), "warning"); }));
    EXPECT_THAT(launcher.err(), HasSubstr(cause));
    absl::SleepFor(absl::Seconds(1));
    const std::string log = GetSshdLog(host).substr(log_offset);
    EXPECT_THAT(log, HasSubstr("Connection from"));
    EXPECT_EQ(log.find("Connection from"), log.rfind("Connection from")) << log;
  }
};

TEST_F(SshLogin, ReachesEveryHostThroughJumpHost) {
  AppendSshConfig("Host node*\n HostName 10.77.0.12\n ProxyJump 10.77.0.11\n");
  std::string hosts;
  for (int index = 0; index < 30; ++index) hosts += fmt::format("node{} threads=1\n", index);
  temp_directory_.WriteFile("hosts.txt", "10.77.0.12 threads=1\n");
  RunExpectingSuccess("tessera launch ssh hosts.txt --advertise 10.77.0.1 --join state/join.json");
  RestartHost(2, "-o MaxStartups=100");
  temp_directory_.WriteFile("hosts.txt", hosts);
  const ProcessResult launch =
      RunTessera({"launch", "ssh", "hosts.txt", "--advertise", "10.77.0.1"});
  EXPECT_THAT(launch.err, HasSubstr("30 of 30 hosts have a worker"));
  const ProcessResult stop = RunTessera({"stop"});
  EXPECT_EQ(stop.exit_code, 0) << stop.err;
}

TEST_F(SshLogin, DoesNotRetryRefusalByJumpHost) {
  RestartHost(1, "-o AllowTcpForwarding=no");
  AppendSshConfig(
      "Host target\n ProxyJump 10.77.0.11\nHost rejected\n ProxyJump nobody@10.77.0.11\n");
  ExpectOneLoginAttempt("target", 1, "the jump host refuses to forward");
  ExpectOneLoginAttempt("rejected", 1, "nobody@10.77.0.11: Permission denied");
  AppendSshConfig("Host *\n LogLevel QUIET\n");
  ExpectOneLoginAttempt("rejected", 1, "the jump host or proxy closed the connection");
}

TEST_F(SshLogin, DoesNotRetryRejectedAccount) {
  RunExpectingSuccess(R"sh(
    mkdir pam
    printf 'account required pam_echo.so Your account has expired\naccount required pam_deny.so\n' >pam/sshd
    mount --bind pam /etc/pam.d)sh");
  RestartHost(1, "-o UsePAM=yes");
  RestartHost(2, "-o ForceCommand=false");
  AppendSshConfig("LogLevel QUIET\n");
  ExpectOneLoginAttempt("10.77.0.11", 1, "Your account has expired");
  ExpectOneLoginAttempt("10.77.0.12", 2, "login shell exited");
  ExpectOneLoginAttempt("nobody@10.77.0.12", 2, "Permission denied");
}

TEST_F(SshLogin, PassesDesktopOptionsToWorkers) {
  temp_directory_.WriteFile("hosts.txt", "10.77.0.11 threads=1\n");
  ASSERT_EQ(RunTessera({"launch", "ssh", "hosts.txt", "--when-idle", "--hours", "18-8"}).exit_code,
            0);
  ASSERT_EQ(ListWorkerProcesses(1).size(), 1);
  EXPECT_THAT(RunExpectingSuccess("xargs -0 <" + ListWorkerProcesses(1)[0] + "/cmdline"),
              HasSubstr("--when-idle --hours 18-8"));
}

using SharedHome = SshdTest;

TEST_F(SharedHome, OtherHostNeedsOptionToUseStateDirectory) {
  const auto serve_on = [](const std::string& host_name, const std::string& options) {
    return Command{"unshare", "--uts", "sh", "-c",
                   fmt::format("hostname {}; exec tessera serve --state shared --listen 0.0.0.0:0 "
                               "--http 127.0.0.1:0 {}",
                               host_name, options)};
  };
  const auto expect_start = [&](const std::string& host_name, const std::string& options) {
    const Process coordinator(temp_directory_, serve_on(host_name, options));
    EXPECT_TRUE(WaitUntil([&] { return absl::StrContains(coordinator.err(), "serving at"); }));
    EXPECT_THAT(temp_directory_.ReadContents("shared/join.json"), HasSubstr(host_name));
  };
  expect_start("first-host", "");
  const ProcessResult refused = RunCommand(temp_directory_, serve_on("second-host", ""));
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.err, HasSubstr("belongs to the host first-host"));
  EXPECT_THAT(temp_directory_.ReadContents("shared/join.json"), HasSubstr("first-host"));

  expect_start("second-host", "--move-state");
  expect_start("second-host", "");
  EXPECT_EQ(RunCommand(temp_directory_, serve_on("first-host", "")).exit_code, 1);
}

}  // namespace
}  // namespace tessera::test
