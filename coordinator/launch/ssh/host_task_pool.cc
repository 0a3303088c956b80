#include "coordinator/launch/ssh/host_task_pool.h"

#include <absl/synchronization/notification.h>

#include <algorithm>
#include <utility>

#include "common/rpc/peer_timeout.h"

namespace tessera::launch {
namespace {

constexpr double kInitialBackoffSeconds = 0.25;
// The delay after an error that is not kUnavailable, such as a rejected login. It is long enough
// not to trigger tools that ban an address after repeated login failures.
constexpr double kRejectionBackoffSeconds = 600;
constexpr int kMaxDroppedLogins = 5;

void SleepUnlessStopped(double seconds, const std::stop_token& stop) {
  absl::Notification stopped;
  const std::stop_callback notify_on_stop(stop, [&] { stopped.Notify(); });
  stopped.WaitForNotificationWithTimeout(absl::Seconds(seconds));
}

}  // namespace

HostTaskPool::HostTaskPool(std::vector<Host> hosts, RetryPolicy retry_policy, const HostTask& task)
    : hosts_(std::move(hosts)), retry_policy_(retry_policy) {
  for (const Host& host : hosts_) {
    threads_.emplace_back([this, &host, task] { RunHostTask(host, task); });
  }
}

void HostTaskPool::StopAll() {
  stop_source_.request_stop();
  threads_.clear();
}

std::optional<HostStatusMessage> HostTaskPool::PopStatusMessage(absl::Duration timeout) {
  std::optional<HostStatusMessage> message = status_messages_.Pop(timeout);
  if (message && message->is_first) ++reported_count_;
  if (message && message->is_first_success) ++success_count_;
  return message;
}

absl::Status HostTaskPool::CheckAnySucceeded() const {
  if (success_count_ > 0 || !have_all_reported()) return absl::OkStatus();
  return AbortedError("no host could start a worker");
}

absl::StatusOr<std::unique_ptr<RemoteShell>> HostTaskPool::OpenShell(const Host& host) {
  const std::stop_token stop = stop_source_.get_token();
  std::unique_ptr<RemoteShell> shell;
  for (int attempt = 1;; ++attempt) {
    absl::Status status = login_limiter_.RunLogin(stop, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(shell, RemoteShell::Open(host, stop));
      return absl::OkStatus();
    });
    if (status.ok()) return shell;
    if (!absl::IsResourceExhausted(status)) return status;
    if (attempt == kMaxDroppedLogins) return UnavailableError("{}", GetMessage(status));
    SleepUnlessStopped(kInitialBackoffSeconds * attempt, stop);
  }
}

void HostTaskPool::RunHostTask(const Host& host, const HostTask& task) {
  const std::stop_token stop = stop_source_.get_token();
  std::optional<absl::StatusCode> last_reported_code;
  bool has_succeeded = false;
  const auto report = [&](absl::StatusCode code, const std::string& description) {
    const bool is_success = code == absl::StatusCode::kOk;
    if (last_reported_code == code) return;
    status_messages_.Push({.text = fmt::format("tessera: {}{}: {}", is_success ? "" : "warning: ",
                                               host.FormatLabel(), description),
                           .is_success = is_success,
                           .is_first = !std::exchange(last_reported_code, code),
                           .is_first_success = is_success && !std::exchange(has_succeeded, true)});
  };

  for (double backoff_seconds = kInitialBackoffSeconds; !stop.stop_requested();
       backoff_seconds *= 2) {
    const auto on_success = [&](const std::string& description) {
      report(absl::StatusCode::kOk, description);
      backoff_seconds = kInitialBackoffSeconds;
    };
    const absl::Status status = [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const auto shell, OpenShell(host));
      return task(host, *shell, on_success);
    }();
    if (status.ok() || stop.stop_requested()) break;
    report(status.code(), GetMessage(status) + (has_succeeded ? " (will keep trying)" : ""));
    if (retry_policy_ == RetryPolicy::kNever) break;
    backoff_seconds = std::min(backoff_seconds, rpc::GetPeerTimeoutSeconds());
    SleepUnlessStopped(absl::IsUnavailable(status) ? backoff_seconds : kRejectionBackoffSeconds,
                       stop);
  }
  if (!last_reported_code)
    report(absl::StatusCode::kCancelled, "the render ended before this host was ready");
}

}  // namespace tessera::launch
