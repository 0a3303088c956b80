// Calls the functions of host.sh in a shell on one host. Error messages have one line, and the code
// is kUnavailable if a prompt retry can succeed.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/rpc/worker_options.h"
#include "common/system/piped_subprocess.h"
#include "coordinator/launch/ssh/host_file.h"
#include "coordinator/launch/worker_package.h"
#include "proto/credentials.pb.h"

namespace tessera::launch {

// The settings that all hosts of a launch share.
struct LaunchConfig {
  std::unique_ptr<WorkerPackage> package;
  // If its address has an empty host, each worker connects to the ssh client's address.
  proto::JoinFile join_file;
  rpc::WorkerOptions worker_options;
};

// Returns an ID for the coordinator of `join_file`, derived from its certificate.
std::string GetClusterId(const proto::JoinFile& join_file);

class RemoteShell {
 public:
  // Returns once the shell has replied, or with an error of ClassifySshLoginError. After `stop` is
  // requested, every call fails immediately.
  static absl::StatusOr<std::unique_ptr<RemoteShell>> Open(const Host& host, std::stop_token stop);
  static absl::StatusOr<std::unique_ptr<RemoteShell>> OpenLocal();
  // Waits briefly for the shell to exit, so that no attached process outlives the launcher.
  ~RemoteShell();

  // Copies `package` to the host's cache unless it is already there. Returns its directory.
  absl::StatusOr<std::string> InstallWorker(const WorkerPackage& package);

  // Both require InstallWorker, and return when the worker has joined. An attached worker exits
  // with this shell or with its connection to the coordinator; a detached worker outlives both.
  absl::Status StartAttachedWorker(const LaunchConfig& config);
  // Returns false if a worker was already running. If `may_replace` is set, a running worker with
  // different settings is replaced.
  absl::StatusOr<bool> StartDetachedWorker(const LaunchConfig& config, bool may_replace);
  // Blocks until the started worker exits or the host is lost, and returns the cause as an error.
  absl::Status WaitForWorkerExit();

  // Returns false if no worker of `cluster_id` was running.
  absl::StatusOr<bool> StopDetachedWorker(const std::string& cluster_id);

 private:
  RemoteShell(Host host, std::unique_ptr<sys::PipedSubprocess> subprocess, std::stop_token stop);

  static absl::StatusOr<std::unique_ptr<RemoteShell>> Start(const Host& host,
                                                            const std::vector<std::string>& command,
                                                            std::stop_token stop);

  absl::StatusOr<std::string> CallFunction(const char* function,
                                           const std::vector<std::string>& arguments);
  absl::StatusOr<std::string> ReadReply();
  // Returns the error for a shell that stopped replying.
  absl::Status GetExitStatus() const;
  std::string FormatLastOutput() const;
  absl::StatusOr<proto::JoinFile> ResolveJoinFile(const LaunchConfig& config);
  absl::StatusOr<bool> StartWorker(const char* function, std::vector<std::string> arguments,
                                   const rpc::WorkerOptions& options);

  const Host host_;
  const std::unique_ptr<sys::PipedSubprocess> subprocess_;
  const std::stop_callback<std::function<void()>> shutdown_on_stop_;
  bool has_replied_ = false;
  bool has_detached_worker_ = false;
  std::string platform_;  // as `uname -sm` prints it
  // The last lines of output of the current call that were not replies.
  std::vector<std::string> output_lines_;
};

}  // namespace tessera::launch
