// Runs the event loops of any number of jobs on a fixed number of threads. Thread-safe.
#pragma once

#include <absl/synchronization/mutex.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <thread>
#include <vector>

namespace tessera::execution {

// The longest time between two iterations of an event loop, which also drive its timers.
inline constexpr std::chrono::milliseconds kPollInterval{50};

// Blocks the thread of an event loop that is not in a pool, between its iterations.
class WakeEvent {
 public:
  void Wake();
  // Returns after kPollInterval, or once Wake has been called since the last return.
  void Wait();

 private:
  absl::Mutex mutex_;
  bool is_set_ ABSL_GUARDED_BY(mutex_) = false;
};

class EventLoopPool {
 public:
  using LoopId = uint64_t;
  // One iteration of a loop, which must not wait for events. Returns false to end the loop. The
  // iterations of one loop do not overlap.
  using PollFunction = std::function<bool()>;

  // Threads start when there are loops for them.
  explicit EventLoopPool(size_t max_thread_count) : max_thread_count_(max_thread_count) {}
  // Waits until every loop has ended.
  ~EventLoopPool();

  // `id` must never have been used.
  void AddLoop(LoopId id, PollFunction poll);
  // Schedules an iteration that starts after this call, unless the loop has ended.
  void WakeLoop(LoopId id);

 private:
  using Clock = std::chrono::steady_clock;
  struct Loop {
    PollFunction poll;
    Clock::time_point due_time = Clock::now();
    bool is_running = false;
  };

  void RunThread();

  const size_t max_thread_count_;
  absl::Mutex mutex_;
  absl::CondVar condition_;
  std::map<LoopId, Loop> loops_ ABSL_GUARDED_BY(mutex_);
  bool is_closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tessera::execution
