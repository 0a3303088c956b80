#include <string>
#include <utility>

#include "common/base/standard_streams.h"
#include "common/cli/desktop_options.h"
#include "common/rpc/address.h"
#include "common/rpc/join_file.h"
#include "common/system/hostname.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/client/coordinator_client.h"
#include "coordinator/launch/slurm/slurm.h"
#include "coordinator/launch/ssh/detached_workers.h"
#include "coordinator/launch/ssh/remote_shell.h"

namespace tessera::cli {
namespace {

constexpr const char* kSshExamples = R"(Examples:
  tessera launch ssh lab.txt
  tessera launch ssh lab.txt --keep --advertise 10.0.0.5)";

constexpr const char* kSlurmExamples = R"(Examples:
  tessera launch slurm --nodes 8
  tessera launch slurm --nodes 40 -- --partition=scavenge --time=4:00:00 --cpus-per-task=16)";

struct LaunchOptions {
  std::string join_file_path;
  std::string advertised_host;
  std::string host_file;
  bool keep = false;
  rpc::WorkerOptions worker;
  launch::SlurmOptions slurm;
};

// Fetches the workers' join file from the coordinator, so a launch fails early if it is not
// running.
absl::StatusOr<proto::JoinFile> GetWorkerJoinFile(const LaunchOptions& options) {
  ASSIGN_OR_RETURN(proto::JoinFile join_file,
                   rpc::LoadJoinFile(options.join_file_path, rpc::Role::kWorker));
  ASSIGN_OR_RETURN(join_file, client::FetchWorkerJoinFile(join_file));
  if (!options.advertised_host.empty()) {
    join_file.set_address(
        rpc::MakeAddress(options.advertised_host, rpc::GetPort(join_file.address())));
  }
  return join_file;
}

absl::Status LaunchSsh(const LaunchOptions& options) {
  ASSIGN_OR_RETURN(auto hosts, launch::ReadHostFile(options.host_file));
  ASSIGN_OR_RETURN(proto::JoinFile join_file, GetWorkerJoinFile(options));
  // `serve` advertises this machine's host name by default, but the hosts may be unable to resolve
  // it, so they use the ssh client's address. Any other name was set explicitly, or is another
  // machine's.
  if (options.advertised_host.empty() && rpc::GetHost(join_file.address()) == sys::GetHostName()) {
    join_file.set_address(":" + rpc::GetPort(join_file.address()));
  }
  return launch::LaunchOnHosts(std::move(hosts), join_file, options.worker, options.keep);
}

absl::Status LaunchSlurm(const LaunchOptions& options) {
  ASSIGN_OR_RETURN(const proto::JoinFile join_file, GetWorkerJoinFile(options));
  return launch::LaunchOnSlurm(options.slurm, options.worker, join_file);
}

absl::Status StopWorkers(const LaunchOptions& options) {
  std::string cluster_id;
  if (!rpc::GetExplicitJoinFilePath(options.join_file_path).empty()) {
    ASSIGN_OR_RETURN(const proto::JoinFile join_file,
                     rpc::LoadJoinFile(options.join_file_path, rpc::Role::kWorker));
    cluster_id = launch::GetClusterId(join_file);
  }
  const absl::StatusOr<size_t> host_count = launch::StopOnHosts(cluster_id);
  ASSIGN_OR_RETURN(const size_t slurm_job_count, launch::StopOnSlurm(cluster_id));
  if (host_count.ok() && *host_count + slurm_job_count == 0)
    PrintDiagnostic("tessera: there is nothing to stop");
  return host_count.status();
}

}  // namespace

void AddLaunchCommands(CLI::App& app, CommandAction& action) {
  static LaunchOptions options;
  const auto set_action = [&action](CLI::App& command,
                                    absl::Status (*function)(const LaunchOptions&)) {
    command.callback([&action, function] {
      action = [function] { return ReportCommandStatus(function(options)); };
    });
  };
  const auto add_worker_options = [](CLI::App& command) {
    cli_support::AddDesktopOptions(command, options.worker.when_idle, options.worker.hours);
  };
  CLI::App& launch =
      AddCommand(app, "launch", "Start workers for a running coordinator", "launch ssh lab.txt");
  launch.require_subcommand(1);

  CLI::App& ssh = *launch.add_subcommand("ssh", "Start a worker on each host of a host file");
  ssh.footer(kSshExamples);
  ssh.add_option("FILE", options.host_file,
                 "Host file, with lines of [user@]host[:port] [threads=N]")
      ->type_name("")
      ->required();
  ssh.add_flag("--keep", options.keep, "Keep running, and restart lost workers");
  add_worker_options(ssh);
  AddAdvertiseOption(ssh, options.advertised_host, "the ssh client's address");
  AddJoinOption(ssh, options.join_file_path);
  set_action(ssh, LaunchSsh);

  CLI::App& slurm = *launch.add_subcommand("slurm", "Submit workers to Slurm");
  slurm.footer(kSlurmExamples);
  slurm
      .add_option("--nodes", options.slurm.node_count,
                  "Worker count; each gets a whole node by default")
      ->check(MakeRangeValidator(1, 100'000))
      ->type_name("N")
      ->required();
  slurm
      .add_option("--exit-when-idle", options.slurm.idle_seconds,
                  fmt::format("Release the nodes after this time with no running job (default: {})",
                              options.slurm.idle_seconds))
      ->check(MakeRangeValidator(1, 1'000'000))
      ->type_name("SECONDS");
  add_worker_options(slurm);
  AddAdvertiseOption(slurm, options.advertised_host, "the host in the join file");
  AddJoinOption(slurm, options.join_file_path);
  slurm
      .add_option("SBATCH_OPTIONS", options.slurm.sbatch_arguments, "After --, options for sbatch")
      ->type_name("");
  set_action(slurm, LaunchSlurm);

  CLI::App& stop = AddCommand(app, "stop", "Stop the workers that `launch` started", "stop");
  stop.add_option("--join", options.join_file_path,
                  "Stop only this coordinator's workers (default: $TESSERA_JOIN, else all)")
      ->type_name("FILE");
  set_action(stop, StopWorkers);
}

}  // namespace tessera::cli
