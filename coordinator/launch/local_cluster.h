// A cluster on one machine: a coordinator in this process that listens on loopback, and worker
// processes. The secrets are never written to disk, and the workers exit with this process.
#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "common/rpc/worker_options.h"
#include "coordinator/service/coordinator_server.h"

namespace tessera::launch {

class LocalCluster {
 public:
  // Starts `worker_count` workers with `options`. If options.thread_count is 0, the cores are
  // divided among them. Call it on the main thread: a worker is killed when its starting thread
  // exits.
  static absl::StatusOr<std::unique_ptr<LocalCluster>> Start(int worker_count,
                                                             rpc::WorkerOptions options);
  ~LocalCluster();

  dispatch::Dispatcher& dispatcher() { return coordinator_->dispatcher(); }
  // Fails if every worker has exited, because a job would then never finish.
  absl::Status CheckWorkersAlive();

 private:
  LocalCluster() = default;

  std::unique_ptr<service::CoordinatorServer> coordinator_;
  std::vector<pid_t> worker_pids_;
};

}  // namespace tessera::launch
