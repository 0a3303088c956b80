// Bounds the time per input. An infinite loop takes seconds to reach the step limit, and a fuzzer
// generates many such loops.
#pragma once

#include <absl/synchronization/notification.h>

#include <ctime>
#include <stop_token>
#include <thread>

namespace tessera::fuzz {

// Requests a stop after 50 ms of process CPU time, so that coverage does not depend on host load.
class CpuDeadline {
 public:
  CpuDeadline()
      : timer_thread_([this, end_time = std::clock() + CLOCKS_PER_SEC / 20] {
          while (!finished_.WaitForNotificationWithTimeout(absl::Milliseconds(10))) {
            if (std::clock() > end_time) stop_source_.request_stop();
          }
        }) {}
  ~CpuDeadline() { finished_.Notify(); }

  std::stop_token stop_token() const { return stop_source_.get_token(); }

 private:
  std::stop_source stop_source_;
  absl::Notification finished_;
  std::jthread timer_thread_;
};

}  // namespace tessera::fuzz
