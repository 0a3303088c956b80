// Limits the number of ssh logins in progress. By default sshd drops connections once 10 are
// unauthenticated (MaxStartups), and all the logins through a jump host count there.
#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <set>
#include <stop_token>

#include "common/base/status.h"

namespace tessera::launch {

class LoginLimiter {
 public:
  // Calls `log_in` once it is within the limit, and returns its result. Returns kCancelled if
  // `stop` is requested first.
  absl::Status RunLogin(const std::stop_token& stop, absl::FunctionRef<absl::Status()> log_in);

 private:
  absl::Mutex mutex_;
  absl::CondVar login_ended_;
  std::multiset<absl::Time> start_times_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tessera::launch
