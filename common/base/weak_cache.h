// Shares immutable values by key for as long as anything else owns them. Thread-safe.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/base/status.h"

namespace tessera {

template <typename Value>
class WeakCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  // Returns the live value for `key`, or else the result of `create`, which returns a Pointer or an
  // absl::StatusOr<Pointer>. Concurrent calls for one key wait for the first. No error is cached.
  template <typename Factory>
  absl::StatusOr<Pointer> GetOrCreate(const std::string& key, Factory create) {
    const std::shared_ptr<Entry> entry = GetEntry(key);
    const std::scoped_lock lock(entry->mutex);
    if (Pointer value = entry->value.lock()) return value;
    absl::StatusOr<Pointer> value = create();
    if (value.ok()) entry->value = *value;
    return value;
  }

 private:
  struct Entry {
    std::mutex mutex;
    std::weak_ptr<const Value> value;
  };

  std::shared_ptr<Entry> GetEntry(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() >= sweep_threshold_) {
      std::erase_if(entries_, [](const auto& item) {
        if (item.second.use_count() > 1) return false;
        const std::scoped_lock entry_lock(item.second->mutex);
        return item.second->value.expired();
      });
      sweep_threshold_ = std::max(kMinSweepThreshold, 2 * entries_.size());
    }
    std::shared_ptr<Entry>& entry = entries_[key];
    if (entry == nullptr) entry = std::make_shared<Entry>();
    return entry;
  }

  static constexpr size_t kMinSweepThreshold = 64;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  // Expired entries are erased at this size, which amortizes the scan.
  size_t sweep_threshold_ = kMinSweepThreshold;
};

}  // namespace tessera
