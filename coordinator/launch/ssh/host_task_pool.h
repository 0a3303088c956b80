// Runs one task on many hosts concurrently, with a thread and an ssh connection per host.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "common/base/blocking_queue.h"
#include "coordinator/launch/ssh/login_limiter.h"
#include "coordinator/launch/ssh/remote_shell.h"

namespace tessera::launch {

// A status line about one host. Consecutive failures with the same status code produce one message.
struct HostStatusMessage {
  std::string text;
  bool is_success = false;
  bool is_first = false;  // Whether it is the host's first message.
  bool is_first_success = false;
};

class HostTaskPool {
 public:
  using SuccessCallback = std::function<void(const std::string& description)>;
  // Calls `on_success` with a description of its result. An error after that means that the worker
  // or the host was lost. Each host runs its own copy of the function object.
  using HostTask =
      std::function<absl::Status(const Host&, RemoteShell&, const SuccessCallback& on_success)>;
  enum class RetryPolicy : uint8_t { kNever, kUntilStopped };

  HostTaskPool(std::vector<Host> hosts, RetryPolicy retry_policy, const HostTask& task);
  HostTaskPool(const HostTaskPool&) = delete;
  HostTaskPool& operator=(const HostTaskPool&) = delete;
  ~HostTaskPool() { StopAll(); }

  // Disconnects from all hosts and joins the threads. May run concurrently with the methods below.
  void StopAll();

  // Returns nullopt on timeout. The counts below include only the messages that have been popped.
  std::optional<HostStatusMessage> PopStatusMessage(
      absl::Duration timeout = absl::InfiniteDuration());
  bool have_all_reported() const { return reported_count_ == hosts_.size(); }
  size_t success_count() const { return success_count_; }
  size_t host_count() const { return hosts_.size(); }
  // Fails if every host has reported, and none has ever succeeded.
  absl::Status CheckAnySucceeded() const;

 private:
  void RunHostTask(const Host& host, const HostTask& task);
  // Repeats a login that a busy server dropped, whatever the retry policy.
  absl::StatusOr<std::unique_ptr<RemoteShell>> OpenShell(const Host& host);

  const std::vector<Host> hosts_;
  const RetryPolicy retry_policy_;
  BlockingQueue<HostStatusMessage> status_messages_;
  size_t reported_count_ = 0;
  size_t success_count_ = 0;
  LoginLimiter login_limiter_;
  std::stop_source stop_source_;
  std::vector<std::jthread> threads_;
};

}  // namespace tessera::launch
