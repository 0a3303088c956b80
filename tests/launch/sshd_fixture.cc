#include "tests/launch/sshd_fixture.h"

#include <absl/strings/match.h>

#include <filesystem>
#include <sstream>

#include "common/system/file_io.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;

std::string ReadOrEmpty(const fs::path& path) { return sys::ReadFile(path, 1 << 20).value_or(""); }

}  // namespace

void SshdTest::SetUp() {
  RequirePrograms({"ssh", "/usr/sbin/sshd"});
  if (!CanRun()) return;
  RunExpectingSuccess(R"sh(
    mkdir -p /run/sshd /run/home head/.ssh
    ssh-keygen -q -t ed25519 -N '' -f host_key
    ssh-keygen -q -t ed25519 -N '' -f head/.ssh/id_ed25519
    echo "10.77.0.* $(cat host_key.pub)" >head/.ssh/known_hosts
    # The default key exchange would take most of these tests' time.
    printf 'User artist\nKexAlgorithms curve25519-sha256\n' >head/.ssh/config
    for n in 1 2 3; do
      ip netns add host$n
      ip link add veth$n master bridge0 up type veth peer eth0 netns host$n
      ip -n host$n address add 10.77.0.1$n/24 dev eth0
      ip -n host$n link set eth0 up
      mkdir -p home$n/.ssh
      cp head/.ssh/id_ed25519.pub home$n/.ssh/authorized_keys
      echo 'printf "Welcome to the lab"; echo "Quota exceeded" >&2' >home$n/.bashrc
      chown -R artist home$n
      echo 10.77.0.1$n threads=1 >>hosts.txt
    done)sh");
  for (const int host : {1, 2, 3}) StartHost(host);
}

void SshdTest::StopHost(int host) {
  sshd_processes_.erase(host);
  EXPECT_TRUE(WaitUntil(
      [&] { return RunExpectingSuccess(fmt::format("ip netns pids host{}", host)).empty(); }));
}

void SshdTest::StartHost(int host, const Command& wrapper, const std::string& sshd_options) {
  constexpr const char* kScript = R"(
    hostname host{0}
    mount --bind home{0} /run/home
    exec /usr/sbin/sshd -D -e -f /dev/null -h "$PWD/host_key" -o PidFile=none {1})";
  sshd_processes_[host] =
      StartInPidNamespace(fmt::format(kScript, host, sshd_options),
                          Command{"ip", "netns", "exec", fmt::format("host{}", host)} + wrapper);
  EXPECT_TRUE(WaitUntil([&] {
    return absl::StrContains(sshd_processes_[host]->err(), "listening on 0.0");
  })) << sshd_processes_[host]->err();
}

void SshdTest::SetNetworkConnected(int host, bool is_connected) const {
  // Detaching from the bridge drops packets silently; setting the link down would notify both ends.
  RunExpectingSuccess(
      fmt::format("ip link set veth{} {}", host, is_connected ? "master bridge0" : "nomaster"));
}

std::vector<std::string> SshdTest::ListUserProcesses(int host) const {
  std::vector<std::string> processes;
  std::istringstream pids(RunExpectingSuccess(fmt::format("ip netns pids host{}", host)));
  for (std::string pid; pids >> pid;) {
    const std::string proc_directory = "/proc/" + pid;
    if (absl::StrContains(ReadOrEmpty(proc_directory + "/status"),
                          fmt::format("Uid:\t{}", kUnprivilegedUid))) {
      processes.push_back(proc_directory);
    }
  }
  return processes;
}

std::vector<std::string> SshdTest::ListWorkerProcesses(int host) const {
  std::vector<std::string> processes = ListUserProcesses(host);
  std::erase_if(processes, [](const auto& process) {
    return ReadOrEmpty(process + "/comm") != "tessera-worker\n";
  });
  return processes;
}

bool SshdTest::HasNoUserProcesses() const {
  return ListUserProcesses(1).empty() && ListUserProcesses(2).empty() &&
         ListUserProcesses(3).empty();
}

std::string SshdTest::FindTextOnHosts(const std::string& text) const {
  Command grep_command = {"grep", "-rlsF", "-e", text, "home1", "home2", "home3", "head"};
  for (const int host : {1, 2, 3}) {
    for (const std::string& process : ListUserProcesses(host)) {
      grep_command = grep_command + Command{process + "/cmdline", process + "/environ"};
    }
  }
  return RunCommand(temp_directory_, grep_command).out;
}

std::unique_ptr<Process> SshdTest::StartRenderOnHosts(const Command& options) const {
  return std::make_unique<Process>(
      temp_directory_, Command{"TESSERA_TIMEOUT=4", "tessera", "render", "scene.gml", "--hosts",
                               "hosts.txt", "--out-dir", "out"} +
                           options);
}

}  // namespace tessera::test
