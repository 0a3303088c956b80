// One limit for the programs and scenes that all of a coordinator's jobs hold. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>

namespace tessera::execution {

class MemoryBudget {
 public:
  // The memory that one job holds. One thread at a time may call SetUsage.
  class Account {
   public:
    explicit Account(MemoryBudget& budget) : budget_(budget) {}
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() { SetUsage(0); }

    void SetUsage(uint64_t bytes) {
      budget_.used_bytes_ += bytes - used_bytes_;  // Wraps around if the usage decreases.
      used_bytes_ = bytes;
    }
    // Returns whether `bytes` more would fit. This decides how far a job works ahead.
    bool CanAllocate(uint64_t bytes) const {
      return budget_.used_bytes_ + bytes <= budget_.limit_bytes_;
    }
    // Returns whether the other jobs are within the budget, so that this one may take the memory
    // that it needs to make any progress.
    bool CanExceedBudget() const {
      return budget_.used_bytes_ - used_bytes_ <= budget_.limit_bytes_;
    }

   private:
    MemoryBudget& budget_;
    uint64_t used_bytes_ = 0;
  };

  explicit MemoryBudget(uint64_t limit_bytes = UINT64_MAX) : limit_bytes_(limit_bytes) {}

  uint64_t limit_bytes() const { return limit_bytes_; }

 private:
  const uint64_t limit_bytes_;
  std::atomic<uint64_t> used_bytes_ = 0;
};

}  // namespace tessera::execution
