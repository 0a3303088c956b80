// The timer and the error for --time-limit.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "common/base/status.h"

namespace tessera {

inline absl::Status MakeTimeLimitError(double seconds) {
  return DeadlineExceededError("stopped at the time limit of {} s", seconds);
}

// Returns a thread that calls `on_deadline` after `seconds`, unless it is destroyed first. If
// `seconds` is 0, no thread is started.
inline std::jthread StartDeadlineTimer(double seconds, std::function<void()> on_deadline) {
  if (seconds == 0) return {};
  return std::jthread(
      [seconds, on_deadline = std::move(on_deadline)](const std::stop_token& stop_token) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(
            lock, stop_token, std::chrono::duration<double>(seconds), [] { return false; });
        if (!stop_token.stop_requested()) on_deadline();
      });
}

}  // namespace tessera
