#include "common/system/resources/cpu_priority.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>

namespace tessera::sys {

void RaiseNiceness(int niceness) {
  setpriority(PRIO_PROCESS, 0, std::max(niceness, getpriority(PRIO_PROCESS, 0)));
}

void SetAutogroupNiceness(int niceness) {
  const int descriptor = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  const std::string text = std::to_string(niceness);
  // The kernel accepts one unprivileged write in 100 ms, from all processes together.
  constexpr int kMaxAttempts = 20;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    if (write(descriptor, text.data(), text.size()) >= 0 || errno != EAGAIN) break;
    absl::SleepFor(absl::Milliseconds(100));
  }
  close(descriptor);
}

}  // namespace tessera::sys
