#include "coordinator/launch/slurm/slurm.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "common/base/standard_streams.h"
#include "common/rpc/json.h"
#include "common/system/environment.h"
#include "common/system/executable_paths.h"
#include "common/system/shell_quoting.h"
#include "common/system/subprocess.h"
#include "coordinator/launch/launch_registry.h"
#include "coordinator/launch/ssh/remote_shell.h"
#include "coordinator/launch/worker_arguments.h"

namespace tessera::launch {
namespace {

namespace fs = std::filesystem;

// No later sbatch option can override --exclusive, so it is omitted if `option` shares the node.
bool RequestsSharedNode(const std::string& option) {
  return option.starts_with("-c") || option.starts_with("--cpus-per-task") || option == "-s" ||
         option == "--oversubscribe";
}

// The script contains the join file, because any user can list a job's arguments, but only its
// owner and Slurm's administrators can read its script.
std::string MakeBatchScript(const SlurmOptions& options, const rpc::WorkerOptions& worker_options,
                            const fs::path& worker_directory, const proto::JoinFile& join_file) {
  std::string command;
  for (const std::string& word :
       sys::MakePortableCommand(worker_directory / sys::kWorkerExecutableName)) {
    command += sys::QuoteShellArgument(word) + " ";
  }
  for (const std::string& word : MakeWorkerArguments(worker_options))
    command += sys::QuoteShellArgument(word) + " ";
  return fmt::format(
      "#!/bin/sh\n"
      "exec {}--name \"$SLURMD_NODENAME.$SLURM_JOB_ID\" --nice 0 --exit-when-idle {} "
      "--join - <<'END'\n{}END\n",
      command, options.idle_seconds, rpc::ToJson(join_file));
}

// Returns a command prefix that removes the variables of an enclosing Slurm job, such as
// SLURM_CPUS_PER_TASK, which sbatch would export to the workers.
std::vector<std::string> MakeCleanEnvironmentPrefix() {
  constexpr std::array kClientSettings = {"SLURM_CLUSTERS", "SLURM_CONF", "SLURM_CONF_SERVER",
                                          "SLURM_JWT"};
  std::vector<std::string> prefix = {"env"};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string name(*variable, std::strcspn(*variable, "="));
    if (name.starts_with("SLURM_") && std::ranges::count(kClientSettings, name) == 0)
      prefix.insert(prefix.end(), {"-u", name});
  }
  return prefix;
}

// sbatch reports an oversized array only as an invalid specification.
absl::Status CheckArraySize(int task_count) {
  const std::string config = sys::CaptureOutput({"scontrol", "show", "config"}).value_or("");
  for (const absl::string_view line : absl::StrSplit(config, '\n')) {
    const std::pair<absl::string_view, absl::string_view> setting = absl::StrSplit(line, '=');
    int max_array_size = 0;
    if (absl::StripAsciiWhitespace(setting.first) == "MaxArraySize" &&
        absl::SimpleAtoi(setting.second, &max_array_size) && task_count >= max_array_size) {
      return ResourceExhaustedError(
          "--nodes {} is too many for one job array: this cluster's MaxArraySize of {} allows {}. "
          "Launch several times with fewer nodes",
          task_count, max_array_size, std::max(max_array_size - 1, 0));
    }
  }
  return absl::OkStatus();
}

// Runs `command` against the Slurm cluster of `job`, and returns its output.
absl::StatusOr<std::string> RunSlurmCommand(std::vector<std::string> command,
                                            const proto::Launch::SlurmJob& job) {
  if (!job.cluster().empty()) command.push_back("--clusters=" + job.cluster());
  return sys::CaptureOutput(command);
}

// Slurm's commands may print other lines first.
std::string GetLastLine(const std::string& output) {
  const std::string lines(absl::StripAsciiWhitespace(output));
  return lines.substr(lines.rfind('\n') + 1);
}

}  // namespace

absl::Status LaunchOnSlurm(const SlurmOptions& options, const rpc::WorkerOptions& worker_options,
                           const proto::JoinFile& join_file) {
  // Jobs run a cached copy of the worker, because the nodes may lack this machine's libraries, and
  // a job may still be pending after an upgrade.
  ASSIGN_OR_RETURN(const auto package, WorkerPackage::Create());
  ASSIGN_OR_RETURN(const auto shell, RemoteShell::OpenLocal());
  ASSIGN_OR_RETURN(const std::string worker_directory, shell->InstallWorker(*package));
  const fs::path log_directory = sys::GetDefaultStateDirectory() / "slurm";
  if (std::error_code error; !fs::create_directories(log_directory, error) && error) {
    return FailedPreconditionError("cannot create the directory {}: {}", log_directory.string(),
                                   error.message());
  }

  std::vector<std::string> command = {
      "sbatch",
      "--parsable",
      "--job-name=tessera-worker",
      fmt::format("--array=1-{}", options.node_count),
      "--nodes=1",
      "--requeue",
      "--open-mode=append",
      "--output=" + absl::StrReplaceAll(log_directory.string(), {{"%", "%%"}}) + "/%A_%a.log"};
  if (std::ranges::none_of(options.sbatch_arguments, RequestsSharedNode)) {
    command.emplace_back("--exclusive");
  }
  command.insert(command.end(), options.sbatch_arguments.begin(), options.sbatch_arguments.end());
  const std::vector<std::string> prefix = MakeCleanEnvironmentPrefix();
  command.insert(command.begin(), prefix.begin(), prefix.end());
  const absl::StatusOr<std::string> sbatch_output = sys::CaptureOutput(
      command, MakeBatchScript(options, worker_options, worker_directory, join_file));
  if (!sbatch_output.ok()) {
    RETURN_IF_ERROR(CheckArraySize(options.node_count));
    return AbortedError("sbatch submitted no job");
  }

  const std::pair<std::string, std::string> id_and_cluster =
      absl::StrSplit(GetLastLine(*sbatch_output), ';');
  if (id_and_cluster.first.empty()) return AbortedError("sbatch submitted no job");
  proto::Launch launch;
  launch.set_farm(GetClusterId(join_file));
  proto::Launch::SlurmJob& job = *launch.mutable_slurm_job();
  job.set_id(id_and_cluster.first);
  job.set_cluster(id_and_cluster.second);
  job.set_name(GetLastLine(
      RunSlurmCommand({"squeue", "--noheader", "--states=all", "--format=%j", "--jobs=" + job.id()},
                      job)
          .value_or("tessera-worker")));
  PrintResultLine(job.id());
  RETURN_IF_ERROR(WriteLaunchRecord(launch).status());
  PrintDiagnostic(fmt::format(
      "tessera: Slurm job {} has a task for each worker; they connect to {} and log to {}",
      job.id(), join_file.address(), log_directory.string()));
  return absl::OkStatus();
}

absl::StatusOr<size_t> StopOnSlurm(const std::string& cluster_id) {
  ASSIGN_OR_RETURN(const auto records, ReadLaunchRecords(proto::Launch::kSlurmJob, cluster_id));
  for (const LaunchRecord& record : records) {
    const proto::Launch::SlurmJob& job = record.launch.slurm_job();
    ASSIGN_OR_RETURN(
        const std::string queue,
        RunSlurmCommand({"squeue", "--noheader", "--all", "--me", "--format=<%F %j>"}, job));
    const bool is_queued = absl::StrContains(queue, fmt::format("<{} {}>", job.id(), job.name()));
    if (is_queued) RETURN_IF_ERROR(RunSlurmCommand({"scancel", "--quiet", job.id()}, job).status());
    record.RemoveRecord();
    PrintDiagnostic(fmt::format("tessera: Slurm job {}: {}", job.id(),
                                is_queued ? "canceled" : "already ended"));
  }
  return records.size();
}

}  // namespace tessera::launch
