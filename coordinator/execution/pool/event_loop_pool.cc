#include "coordinator/execution/pool/event_loop_pool.h"

#include <algorithm>
#include <utility>

namespace tessera::execution {

void WakeEvent::Wake() {
  const absl::MutexLock lock(&mutex_);
  is_set_ = true;
}

void WakeEvent::Wait() {
  const absl::MutexLock lock(&mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&is_set_), absl::FromChrono(kPollInterval));
  is_set_ = false;
}

EventLoopPool::~EventLoopPool() {
  const absl::MutexLock lock(&mutex_);
  const auto has_no_loops = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return loops_.empty(); };
  mutex_.Await(absl::Condition(&has_no_loops));
  is_closed_ = true;
  condition_.SignalAll();
}

void EventLoopPool::AddLoop(LoopId id, PollFunction poll) {
  const absl::MutexLock lock(&mutex_);
  loops_.emplace(id, Loop{std::move(poll)});
  if (threads_.size() < std::min(loops_.size(), max_thread_count_)) {
    threads_.emplace_back([this] { RunThread(); });
  }
  condition_.Signal();
}

void EventLoopPool::WakeLoop(LoopId id) {
  const absl::MutexLock lock(&mutex_);
  const auto entry = loops_.find(id);
  if (entry == loops_.end()) return;
  entry->second.due_time = std::min(entry->second.due_time, Clock::now());
  if (!entry->second.is_running) condition_.Signal();
}

void EventLoopPool::RunThread() {
  const absl::MutexLock lock(&mutex_);
  while (!is_closed_) {
    const auto next = std::ranges::min_element(loops_, {}, [](const auto& entry) {
      return std::pair(entry.second.is_running, entry.second.due_time);
    });
    if (next == loops_.end() || next->second.is_running) {
      condition_.Wait(&mutex_);
      continue;
    }
    Loop& loop = next->second;
    if (const Clock::duration delay = loop.due_time - Clock::now(); delay.count() > 0) {
      condition_.WaitWithTimeout(&mutex_, absl::FromChrono(delay));
      continue;
    }
    loop.is_running = true;
    loop.due_time = Clock::now() + kPollInterval;
    // Another thread takes over the timers of the remaining loops.
    if (loops_.size() > 1) condition_.Signal();
    mutex_.Unlock();
    if (!loop.poll()) loop.poll = nullptr;
    mutex_.Lock();
    loop.is_running = false;
    if (loop.poll == nullptr) loops_.erase(next);
  }
}

}  // namespace tessera::execution
