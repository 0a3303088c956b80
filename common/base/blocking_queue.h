// An unbounded, thread-safe FIFO queue. Push never blocks, so producers must limit what they push.
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <deque>
#include <optional>
#include <utility>

namespace tessera {

template <typename Item>
class BlockingQueue {
 public:
  void Push(Item item) {
    const absl::MutexLock lock(&mutex_);
    items_.push_back(std::move(item));
  }

  // Waits for an item. Returns nullopt after `timeout`, or once the queue is closed, even if it
  // still contains items.
  std::optional<Item> Pop(absl::Duration timeout = absl::InfiniteDuration()) {
    const absl::MutexLock lock(&mutex_);
    if (!mutex_.AwaitWithTimeout(absl::Condition(this, &BlockingQueue::HasItemOrIsClosed),
                                 timeout) ||
        closed_) {
      return std::nullopt;
    }
    std::optional<Item> item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

  void Close() {
    const absl::MutexLock lock(&mutex_);
    closed_ = true;
  }

 private:
  bool HasItemOrIsClosed() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return closed_ || !items_.empty();
  }

  absl::Mutex mutex_;
  std::deque<Item> items_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace tessera
