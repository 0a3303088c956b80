// Makes the threads that send assets to workers wait for their turn in a schedule::TransferQueue.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <cstddef>

#include "common/base/stopwatch.h"
#include "coordinator/schedule/transfer_queue.h"

namespace tessera::dispatch {

// Thread-safe.
class TransferGate {
 public:
  // One download's entry in the queue. The gate must outlive it.
  class Transfer {
   public:
    explicit Transfer(TransferGate& gate) : gate_(gate) {
      const absl::MutexLock lock(&gate_.mutex_);
      id_ = gate_.queue_.AddTransfer(gate_.clock_.elapsed_seconds());
    }
    Transfer(const Transfer&) = delete;
    Transfer& operator=(const Transfer&) = delete;
    ~Transfer() {
      const absl::MutexLock lock(&gate_.mutex_);
      gate_.queue_.RemoveTransfer(id_);
      gate_.transfer_removed_.SignalAll();
    }

    // Returns false if `is_cancelled()` becomes true first.
    bool WaitToSend(size_t byte_count, absl::FunctionRef<bool()> is_cancelled) {
      const absl::MutexLock lock(&gate_.mutex_);
      while (!gate_.queue_.TrySend(id_, byte_count, gate_.clock_.elapsed_seconds())) {
        if (is_cancelled()) return false;
        gate_.transfer_removed_.WaitWithTimeout(
            &gate_.mutex_, absl::Seconds(schedule::TransferQueue::kPollSeconds));
      }
      return true;
    }

   private:
    TransferGate& gate_;
    schedule::TransferQueue::TransferId id_;
  };

 private:
  const Stopwatch clock_;
  absl::Mutex mutex_;
  absl::CondVar transfer_removed_;
  schedule::TransferQueue queue_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tessera::dispatch
