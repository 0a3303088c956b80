#include "coordinator/launch/ssh/ssh_cluster.h"

#include "common/base/log.h"
#include "common/rpc/address.h"
#include "common/rpc/credentials.h"
#include "common/rpc/join_file.h"

namespace tessera::launch {

absl::StatusOr<std::unique_ptr<SshCluster>> SshCluster::Start(std::vector<Host> hosts,
                                                              const std::string& listen_address,
                                                              const std::string& advertised_host,
                                                              const rpc::WorkerOptions& options) {
  LogToStandardError(true);
  std::unique_ptr<SshCluster> cluster(new SshCluster);
  const proto::Identity identity = rpc::GenerateIdentity();
  ASSIGN_OR_RETURN(cluster->coordinator_,
                   service::CoordinatorServer::Start(listen_address, identity, ""));
  const std::string bound_host =
      rpc::IsWildcardHost(rpc::GetHost(listen_address)) ? "" : rpc::GetHost(listen_address);

  LaunchConfig& config = cluster->launch_config_;
  ASSIGN_OR_RETURN(config.package, WorkerPackage::Create());
  config.join_file =
      rpc::MakeJoinFile(identity, rpc::Role::kWorker,
                        rpc::MakeAddress(advertised_host.empty() ? bound_host : advertised_host,
                                         std::to_string(cluster->coordinator_->port())));
  config.worker_options = options;
  cluster->task_pool_.emplace(
      std::move(hosts), HostTaskPool::RetryPolicy::kUntilStopped,
      [&config](const Host&, RemoteShell& shell, const HostTaskPool::SuccessCallback& on_success) {
        RETURN_IF_ERROR(shell.InstallWorker(*config.package).status());
        RETURN_IF_ERROR(shell.StartAttachedWorker(config));
        on_success("joined");
        return shell.WaitForWorkerExit();
      });
  return cluster;
}

}  // namespace tessera::launch
