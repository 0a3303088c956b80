// Runs slow request handlers in FIFO order, so that they do not block the HTTP server's thread.
#pragma once

#include <functional>
#include <stop_token>
#include <thread>
#include <utility>

#include "common/base/blocking_queue.h"

namespace tessera::web {

// Not thread-safe.
class TaskThread {
 public:
  ~TaskThread() {
    stop_source_.request_stop();
    tasks_.Close();
  }

  void PostTask(std::function<void(const std::stop_token&)> task) {
    tasks_.Push([task = std::move(task), stop = stop_source_.get_token()] { task(stop); });
  }
  // Requests a stop of all tasks posted so far. They still run, so that each can send a response.
  void CancelPendingTasks() { std::exchange(stop_source_, {}).request_stop(); }

 private:
  std::stop_source stop_source_;
  BlockingQueue<std::function<void()>> tasks_;
  std::jthread thread_{[this] {
    while (const auto task = tasks_.Pop()) (*task)();
  }};
};

}  // namespace tessera::web
