#include "coordinator/launch/ssh/login_limiter.h"

#include <absl/time/clock.h>

#include <iterator>

namespace tessera::launch {
namespace {

constexpr int kMaxConcurrentLogins = 8;
// An older login no longer counts, so that hosts that are powered off do not delay the others by
// their whole connection timeout.
constexpr absl::Duration kMaxCountedAge = absl::Seconds(2);
constexpr absl::Duration kPollInterval = absl::Milliseconds(100);

}  // namespace

absl::Status LoginLimiter::RunLogin(const std::stop_token& stop,
                                    absl::FunctionRef<absl::Status()> log_in) {
  std::multiset<absl::Time>::iterator entry;
  {
    const absl::MutexLock lock(&mutex_);
    while (std::distance(start_times_.lower_bound(absl::Now() - kMaxCountedAge),
                         start_times_.end()) >= kMaxConcurrentLogins) {
      if (stop.stop_requested()) return absl::CancelledError();
      login_ended_.WaitWithTimeout(&mutex_, kPollInterval);
    }
    entry = start_times_.insert(absl::Now());
  }
  absl::Status status = log_in();
  const absl::MutexLock lock(&mutex_);
  start_times_.erase(entry);
  login_ended_.Signal();
  return status;
}

}  // namespace tessera::launch
