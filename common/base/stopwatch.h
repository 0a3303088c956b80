// Measures the time since construction, on a monotonic clock.
#pragma once

#include <chrono>

namespace tessera {

class Stopwatch {
 public:
  double elapsed_seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_time_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_time_ = Clock::now();
};

}  // namespace tessera
