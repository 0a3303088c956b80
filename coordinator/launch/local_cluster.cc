#include "coordinator/launch/local_cluster.h"

#include <absl/cleanup/cleanup.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/base/log.h"
#include "common/rpc/credentials.h"
#include "common/rpc/join_file.h"
#include "common/rpc/json.h"
#include "common/system/executable_paths.h"
#include "common/system/resources/cpu_count.h"
#include "common/system/subprocess.h"

namespace tessera::launch {
namespace {

// Starts `command` with `input`, which must fit in a pipe's buffer, as its standard input.
absl::StatusOr<pid_t> SpawnWithInput(const std::vector<std::string>& command,
                                     const std::string& input) {
  ASSIGN_OR_RETURN(const sys::Subprocess child, sys::SpawnProcess(command));
  const absl::Cleanup close_input = [&] { close(child.stdin_fd); };
  if (write(child.stdin_fd, input.data(), input.size()) < 0) {
    return SystemError("cannot start {}", command[0]);
  }
  return child.pid;
}

}  // namespace

absl::StatusOr<std::unique_ptr<LocalCluster>> LocalCluster::Start(int worker_count,
                                                                  rpc::WorkerOptions options) {
  LogToStandardError(true);
  std::unique_ptr<LocalCluster> cluster(new LocalCluster);
  const proto::Identity identity = rpc::GenerateIdentity();
  ASSIGN_OR_RETURN(cluster->coordinator_,
                   service::CoordinatorServer::Start("127.0.0.1:0", identity, ""));
  const std::string address = fmt::format("127.0.0.1:{}", cluster->coordinator_->port());

  if (options.thread_count == 0) {
    options.thread_count = std::max(sys::CountUsableCores() / worker_count, 1);
  }
  for (int worker_number = 1; worker_number <= worker_count; ++worker_number) {
    ASSIGN_OR_RETURN(
        const pid_t pid,
        SpawnWithInput(sys::MakeWorkerCommand({"--join", "-", "--quiet", "--nice", "0", "--name",
                                               fmt::format("local-{}", worker_number), "--threads",
                                               std::to_string(options.thread_count), "--simd",
                                               options.simd_isa, "--cache-size", "0"}),
                       rpc::ToJson(rpc::MakeJoinFile(identity, rpc::Role::kWorker, address))));
    cluster->worker_pids_.push_back(pid);
  }
  return cluster;
}

LocalCluster::~LocalCluster() {
  for (const pid_t pid : worker_pids_) kill(pid, SIGKILL);
  for (const pid_t pid : worker_pids_) waitpid(pid, nullptr, 0);
}

absl::Status LocalCluster::CheckWorkersAlive() {
  std::erase_if(worker_pids_, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
  return worker_pids_.empty() ? AbortedError("all the local workers have exited")
                              : absl::OkStatus();
}

}  // namespace tessera::launch
