#include "coordinator/launch/ssh/detached_workers.h"

#include <absl/time/clock.h>

#include <map>
#include <optional>
#include <utility>

#include "common/base/standard_streams.h"
#include "coordinator/launch/launch_registry.h"
#include "coordinator/launch/ssh/host_task_pool.h"

namespace tessera::launch {
namespace {

void PrintStatusUntilAllReported(HostTaskPool& pool) {
  while (!pool.have_all_reported()) PrintDiagnostic(pool.PopStatusMessage()->text);
}

// The record is written first, so that `tessera stop` can find every running worker.
absl::Status RecordAndStartWorker(const Host& host, RemoteShell& shell, const LaunchConfig& config,
                                  bool may_replace,
                                  const HostTaskPool::SuccessCallback& on_success) {
  proto::Launch launch;
  launch.set_farm(GetClusterId(config.join_file));
  launch.mutable_ssh_host()->set_user(host.user);
  launch.mutable_ssh_host()->set_name(host.name);
  launch.mutable_ssh_host()->set_port(host.port);
  RETURN_IF_ERROR(WriteLaunchRecord(launch).status());
  ASSIGN_OR_RETURN(const bool is_new, shell.StartDetachedWorker(config, may_replace));
  on_success(is_new ? "joined" : "already running");
  return absl::OkStatus();
}

absl::Status LaunchOnce(std::vector<Host> hosts, const LaunchConfig& config) {
  HostTaskPool pool(
      std::move(hosts), HostTaskPool::RetryPolicy::kNever,
      [&](const Host& host, RemoteShell& shell, const HostTaskPool::SuccessCallback& on_success) {
        RETURN_IF_ERROR(shell.InstallWorker(*config.package).status());
        return RecordAndStartWorker(host, shell, config, true, on_success);
      });
  PrintStatusUntilAllReported(pool);
  RETURN_IF_ERROR(pool.CheckAnySucceeded());
  PrintDiagnostic(fmt::format("tessera: {} of {} hosts have a worker, until `tessera stop`",
                              pool.success_count(), pool.host_count()));
  return absl::OkStatus();
}

// Restarts lost workers until the record of this supervisor is removed.
absl::Status SuperviseWorkers(std::vector<Host> hosts, const LaunchConfig& config) {
  proto::Launch launch;
  launch.set_farm(GetClusterId(config.join_file));
  launch.set_keeper(absl::FormatTime(absl::Now()));
  ASSIGN_OR_RETURN(const LaunchRecord supervisor, WriteLaunchRecord(launch));
  HostTaskPool pool(
      std::move(hosts), HostTaskPool::RetryPolicy::kUntilStopped,
      [&, is_first_attempt = true](const Host& host, RemoteShell& shell,
                                   const HostTaskPool::SuccessCallback& on_success) mutable {
        RETURN_IF_ERROR(shell.InstallWorker(*config.package).status());
        if (!supervisor.Exists()) return absl::OkStatus();
        // On a retry, a worker with other settings belongs to a later launch, and must be kept.
        const bool may_replace = std::exchange(is_first_attempt, false);
        RETURN_IF_ERROR(RecordAndStartWorker(host, shell, config, may_replace, on_success));
        return shell.WaitForWorkerExit();
      });
  PrintDiagnostic("tessera: keeping a worker on each host, until `tessera stop`");
  while (true) {
    const std::optional<HostStatusMessage> message = pool.PopStatusMessage(absl::Milliseconds(250));
    if (!supervisor.Exists()) return absl::OkStatus();
    if (message) PrintDiagnostic(message->text);
  }
}

}  // namespace

absl::Status LaunchOnHosts(std::vector<Host> hosts, proto::JoinFile join_file,
                           const rpc::WorkerOptions& options, bool keep) {
  LaunchConfig config = {.join_file = std::move(join_file), .worker_options = options};
  ASSIGN_OR_RETURN(config.package, WorkerPackage::Create());
  return (keep ? SuperviseWorkers : LaunchOnce)(std::move(hosts), config);
}

absl::StatusOr<size_t> StopOnHosts(const std::string& cluster_id) {
  // Stop the supervisors first, because they would restart the workers.
  ASSIGN_OR_RETURN(const auto supervisors, ReadLaunchRecords(proto::Launch::kKeeper, cluster_id));
  for (const LaunchRecord& supervisor : supervisors) supervisor.RemoveRecord();

  ASSIGN_OR_RETURN(const auto records, ReadLaunchRecords(proto::Launch::kSshHost, cluster_id));
  std::vector<Host> hosts;
  std::map<std::string, std::vector<LaunchRecord>> records_by_host;
  for (const LaunchRecord& record : records) {
    const proto::Launch::SshHost& ssh_host = record.launch.ssh_host();
    const Host host = {ssh_host.user(), ssh_host.name(), static_cast<int>(ssh_host.port())};
    if (!records_by_host.contains(host.FormatLabel())) hosts.push_back(host);
    records_by_host[host.FormatLabel()].push_back(record);
  }
  HostTaskPool pool(
      std::move(hosts), HostTaskPool::RetryPolicy::kNever,
      [&](const Host& host, RemoteShell& shell, const HostTaskPool::SuccessCallback& on_success) {
        bool any_was_running = false;
        for (const LaunchRecord& record : records_by_host.at(host.FormatLabel())) {
          ASSIGN_OR_RETURN(const bool was_running, shell.StopDetachedWorker(record.launch.farm()));
          any_was_running |= was_running;
          record.RemoveRecord();
        }
        on_success(any_was_running ? "stopped" : "was not running");
        return absl::OkStatus();
      });
  PrintStatusUntilAllReported(pool);
  if (pool.success_count() == pool.host_count()) return pool.host_count();
  return AbortedError(
      "{} of {} hosts may still have a worker; `tessera stop` retries each host that has a record "
      "in {}",
      pool.host_count() - pool.success_count(), pool.host_count(),
      GetLaunchRegistryDirectory().string());
}

}  // namespace tessera::launch
