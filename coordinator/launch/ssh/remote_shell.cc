#include "coordinator/launch/ssh/remote_shell.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <host_script.h>
#include <sys/utsname.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <string_view>
#include <utility>

#include "common/base/escape.h"
#include "common/base/sha256.h"
#include "common/rpc/address.h"
#include "common/rpc/json.h"
#include "common/rpc/peer_timeout.h"
#include "common/rpc/startup_report.h"
#include "common/system/executable_paths.h"
#include "common/system/shell_quoting.h"
#include "coordinator/launch/ssh/ssh_client.h"
#include "coordinator/launch/worker_arguments.h"

namespace tessera::launch {
namespace {

constexpr std::string_view kReplyPrefix = "<tessera>";
// Detects a host that is reachable but blocked, for example on an unavailable NFS home directory.
constexpr int kReplyTimeoutSeconds = 60;
constexpr size_t kMaxOutputLines = 8;

// Returns what `uname -sm` prints.
std::string GetLocalPlatform() {
  utsname names = {};
  uname(&names);
  return fmt::format("{} {}", names.sysname, names.machine);
}

}  // namespace

std::string GetClusterId(const proto::JoinFile& join_file) {
  return ComputeSha256(join_file.certificate()).substr(0, 12);
}

absl::StatusOr<std::unique_ptr<RemoteShell>> RemoteShell::Open(const Host& host,
                                                               std::stop_token stop) {
  return Start(host, MakeSshCommand(host), std::move(stop));
}

absl::StatusOr<std::unique_ptr<RemoteShell>> RemoteShell::OpenLocal() {
  return Start({}, {"sh"}, {});
}

absl::StatusOr<std::unique_ptr<RemoteShell>> RemoteShell::Start(
    const Host& host, const std::vector<std::string>& command, std::stop_token stop) {
  ASSIGN_OR_RETURN(auto subprocess, sys::PipedSubprocess::Start(command));
  std::unique_ptr<RemoteShell> shell(new RemoteShell(host, std::move(subprocess), std::move(stop)));
  ASSIGN_OR_RETURN(shell->platform_, shell->CallFunction("get_platform", {}));
  return shell;
}

RemoteShell::RemoteShell(Host host, std::unique_ptr<sys::PipedSubprocess> subprocess,
                         std::stop_token stop)
    : host_(std::move(host)),
      subprocess_(std::move(subprocess)),
      shutdown_on_stop_(std::move(stop), [this] { subprocess_->Shutdown(); }) {
  subprocess_->SetTimeout(kReplyTimeoutSeconds);
  subprocess_->Send(kHostScript);
  subprocess_->Send(fmt::format("export TESSERA_TIMEOUT={}\n", rpc::GetPeerTimeoutSeconds()));
}

RemoteShell::~RemoteShell() {
  subprocess_->Shutdown();
  if (has_replied_) subprocess_->WaitForExit(2);
}

absl::StatusOr<std::string> RemoteShell::InstallWorker(const WorkerPackage& package) {
  if (platform_ != GetLocalPlatform()) {
    return FailedPreconditionError("the host is {}, but this worker is for {}",
                                   EscapeControlCharacters(platform_), GetLocalPlatform());
  }
  ASSIGN_OR_RETURN(std::string directory,
                   CallFunction("find_worker", {package.digest(), sys::kDynamicLoaderName}));
  if (!directory.empty()) return directory;
  absl::StatusOr<std::string> reply =
      CallFunction("unpack_worker", {std::to_string(package.archive().size())});
  if (reply.ok()) {
    subprocess_->Send(package.archive());
    reply = ReadReply();
  }
  if (reply.ok() || absl::IsUnavailable(reply.status())) return reply;
  return AddContext(reply.status(),
                    "the worker needs a cache directory with free space and without noexec");
}

absl::Status RemoteShell::StartAttachedWorker(const LaunchConfig& config) {
  ASSIGN_OR_RETURN(const proto::JoinFile join_file, ResolveJoinFile(config));
  return StartWorker("start_attached_worker", {rpc::ToJson(join_file)}, config.worker_options)
      .status();
}

absl::StatusOr<bool> RemoteShell::StartDetachedWorker(const LaunchConfig& config,
                                                      bool may_replace) {
  ASSIGN_OR_RETURN(const proto::JoinFile join_file, ResolveJoinFile(config));
  has_detached_worker_ = true;
  const rpc::WorkerOptions& options = config.worker_options;
  const std::string settings =
      fmt::format("{} {} {} {}", config.package->digest(), join_file.address(), host_.thread_count,
                  fmt::join(MakeWorkerArguments(options), " "));
  return StartWorker(
      "start_detached_worker",
      {GetClusterId(join_file), settings, may_replace ? "replace" : "keep", rpc::ToJson(join_file)},
      options);
}

absl::StatusOr<proto::JoinFile> RemoteShell::ResolveJoinFile(const LaunchConfig& config) {
  proto::JoinFile join_file = config.join_file;
  if (!rpc::GetHost(join_file.address()).empty()) return join_file;
  ASSIGN_OR_RETURN(const std::string connection, CallFunction("get_ssh_connection", {}));
  if (connection.empty()) {
    return FailedPreconditionError("SSH_CONNECTION is not set on the host; use --advertise");
  }
  const std::string client_address(connection.begin(), std::ranges::find(connection, ' '));
  join_file.set_address(rpc::MakeAddress(client_address, rpc::GetPort(join_file.address())));
  return join_file;
}

absl::StatusOr<bool> RemoteShell::StartWorker(const char* function,
                                              std::vector<std::string> arguments,
                                              const rpc::WorkerOptions& options) {
  arguments.insert(arguments.end(), {"--name", host_.FormatLabel()});
  std::ranges::copy(MakeWorkerArguments(options), std::back_inserter(arguments));
  if (const int thread_count = host_.thread_count > 0 ? host_.thread_count : options.thread_count;
      thread_count > 0) {
    arguments.insert(arguments.end(), {"--threads", std::to_string(thread_count)});
  }
  ASSIGN_OR_RETURN(const std::string outcome, CallFunction(function, arguments));
  if (outcome == "running") return false;
  const std::optional<absl::Status> report =
      rpc::ParseStartupReport(EscapeControlCharacters(outcome));
  if (!report) {
    return AbortedError("the worker exited during startup{}", FormatLastOutput());
  }
  if (absl::IsUnavailable(*report)) {
    return UnavailableError(
        "{}; check the firewall there, or name another address with --advertise",
        GetMessage(*report));
  }
  RETURN_IF_ERROR(*report);
  return true;
}

absl::Status RemoteShell::WaitForWorkerExit() {
  subprocess_->SetTimeout(0);
  RETURN_IF_ERROR((has_detached_worker_ ? CallFunction("watch_worker", {}) : ReadReply()).status());
  return UnavailableError("the worker has exited{}", FormatLastOutput());
}

absl::StatusOr<bool> RemoteShell::StopDetachedWorker(const std::string& cluster_id) {
  ASSIGN_OR_RETURN(const std::string outcome, CallFunction("stop_worker", {cluster_id}));
  return outcome == "stopped";
}

absl::StatusOr<std::string> RemoteShell::CallFunction(const char* function,
                                                      const std::vector<std::string>& arguments) {
  std::string line = function;
  for (const std::string& argument : arguments) line += " " + sys::QuoteShellArgument(argument);
  subprocess_->Send(line + "\n");
  return ReadReply();
}

absl::StatusOr<std::string> RemoteShell::ReadReply() {
  output_lines_.clear();
  while (std::optional<std::string> line = subprocess_->ReadLine()) {
    if (line->starts_with(kReplyPrefix)) {
      has_replied_ = true;
      return line->substr(kReplyPrefix.size());
    }
    absl::StripAsciiWhitespace(&*line);
    if (line->empty() || IsSshProgressNotice(*line)) continue;
    if (output_lines_.size() == kMaxOutputLines) output_lines_.erase(output_lines_.begin());
    output_lines_.push_back(EscapeControlCharacters(*line));
  }
  return GetExitStatus();
}

absl::Status RemoteShell::GetExitStatus() const {
  const std::optional<int> exit_status = subprocess_->WaitForExit(has_replied_ ? 0.5 : 0.05);
  const bool has_shell_exited = exit_status && exit_status != kSshErrorExitStatus;
  if (!has_replied_ && has_shell_exited)
    return AbortedError("the account's login shell exited{}", FormatLastOutput());
  if (output_lines_.empty()) {
    return UnavailableError("the host {}",
                            exit_status ? "closed the connection" : "does not respond");
  }
  if (!has_replied_) return ClassifySshLoginError(output_lines_);
  if (exit_status == kSshErrorExitStatus) return UnavailableError("{}", output_lines_.back());
  return AbortedError("{}", output_lines_.back());
}

std::string RemoteShell::FormatLastOutput() const {
  return output_lines_.empty() ? "" : "; last output: " + output_lines_.back();
}

}  // namespace tessera::launch
