#include "tests/launch/network_namespace_fixture.h"

#include <gmock/gmock.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>

#include "coordinator/client/coordinator_client.h"
#include "tests/support/scenes.h"

namespace tessera::test {

NamespaceIsolation::NamespaceIsolation() {
  if (geteuid() != 0 || unshare(CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWUTS) != 0) return;
  const ProcessResult result = RunShell(TempDirectory(), R"(set -e
    mount --make-rprivate /
    mount -t tmpfs -o mode=755 none /run
    hostname head
    printf '127.0.0.1 localhost\n10.77.0.1 head\n' >/run/hosts
    echo 'hosts: files' >/run/nsswitch.conf
    for file in hosts nsswitch.conf; do mount --bind /run/$file /etc/$file; done
    ip link set lo up
    ip link add bridge0 type bridge
    ip link set bridge0 address 02:00:00:00:77:01 up
    ip address add 10.77.0.1/24 dev bridge0)");
  EXPECT_EQ(result.exit_code, 0) << result.err;
  is_isolated = result.exit_code == 0;
}

NetworkNamespaceTest::NetworkNamespaceTest()
    : ClusterFixture(is_isolated ? "0.0.0.0:0" : "127.0.0.1:0") {
  // Every frame is different, so that a swapped frame changes the digests.
  temp_directory_.WriteFile("scene.gml",
                            fmt::format("{} 0.2 0.2 0.2 point lights scene 4 60.0 frame real addf "
                                        "96 54 \"film.ppm\" render",
                                        kVariedSolids));
  SetEnvironment({"TESSERA_TIMEOUT=4", "XDG_STATE_HOME=" + temp_directory_ / "head/state",
                  "XDG_CACHE_HOME=" + temp_directory_ / "head/cache"});
  StartCoordinator();
  if (!is_isolated) return;
  // ssh reads root's home directory from /etc/passwd, so it never uses the real one.
  temp_directory_.WriteFile("passwd",
                            fmt::format("root:*:0:0::{0}/head:/bin/sh\n"
                                        "sshd:*:100:100::/run/sshd:/bin/false\n"
                                        "nobody:*:65534:65534::/:/bin/false\n"
                                        "artist:*:{1}:{1}::/run/home:/bin/bash\n",
                                        temp_directory_.path().string(), kUnprivilegedUid));
  RunExpectingSuccess("chmod 755 . && mount --bind passwd /etc/passwd");
}

void NetworkNamespaceTest::RequirePrograms(const Command& programs) {
  std::string missing = is_isolated ? "" : "root, to make network namespaces";
  for (const std::string& program : programs) {
    if (RunShell(temp_directory_, "command -v " + program).exit_code != 0) {
      missing += (missing.empty() ? "" : "; ") + program;
    }
  }
  if (missing.empty()) return;
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  ASSERT_TRUE(std::getenv("CI") == nullptr) << "CI must run this test, but it requires " << missing;
  GTEST_SKIP() << "requires " << missing;
}

std::string NetworkNamespaceTest::RunExpectingSuccess(const std::string& script) const {
  const ProcessResult result = RunShell(temp_directory_, "set -e\n" + script);
  EXPECT_EQ(result.exit_code, 0) << script << "\n" << result.err;
  return result.out;
}

std::unique_ptr<Process> NetworkNamespaceTest::StartInPidNamespace(const std::string& script,
                                                                   const Command& wrapper) const {
  return std::make_unique<Process>(
      temp_directory_, wrapper + Command{"unshare", "--pid", "--kill-child", "--mount-proc",
                                         "--uts", "sh", "-ec", script});
}

void NetworkNamespaceTest::ExpectJobCompletesAfterFault(const std::function<void()>& inject_fault) {
  const std::string job_id = SubmitJob(MakeLongJobOptions());
  ASSERT_TRUE(WaitUntil([&] { return GetJob(job_id).frames_done() >= 3; }));
  ASSERT_EQ(GetJob(job_id).state(), "running");
  inject_fault();
  const ProcessResult result = RunTessera({"wait", job_id, "--out-dir", "job" + job_id});
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(ListFileDigests("job" + job_id), RenderLocalDigests(MakeLongJobOptions()));
}

std::vector<std::string> NetworkNamespaceTest::ListWorkerNames() const {
  const proto::WorkerList list = client::ListWorkers(ReadJoinFile()).value();
  std::vector<std::string> names;
  for (const proto::WorkerList::Worker& worker : list.workers()) {
    if (worker.connected()) names.push_back(worker.name());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace tessera::test
