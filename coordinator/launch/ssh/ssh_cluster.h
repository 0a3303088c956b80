// A cluster for one render: a coordinator in this process, and workers that exit with their ssh
// sessions. The secrets are never written to disk. A lost worker is restarted.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/launch/ssh/host_task_pool.h"
#include "coordinator/service/coordinator_server.h"

namespace tessera::launch {

class SshCluster {
 public:
  // Returns without waiting for the workers. They connect to `advertised_host` or, if it is empty,
  // to the host of `listen_address` or the ssh client's address.
  static absl::StatusOr<std::unique_ptr<SshCluster>> Start(std::vector<Host> hosts,
                                                           const std::string& listen_address,
                                                           const std::string& advertised_host,
                                                           const rpc::WorkerOptions& options);

  dispatch::Dispatcher& dispatcher() { return coordinator_->dispatcher(); }
  HostTaskPool& task_pool() { return *task_pool_; }

 private:
  SshCluster() = default;

  std::unique_ptr<service::CoordinatorServer> coordinator_;
  LaunchConfig launch_config_;
  std::optional<HostTaskPool> task_pool_;
};

}  // namespace tessera::launch
