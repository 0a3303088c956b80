// Shares acceleration structures between scenes by their contents, so that a frame in which only
// the camera or instances move builds none.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>
#include <tbb/collaborative_call_once.h>

#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

namespace tessera::accel {

// Thread-safe. A value stays cached while any scene holds it, and until the next call of
// AcquireEntries, since a worker may evict one frame before it compiles the next.
template <typename Value>
class BuildCache {
 public:
  class Entry : public std::enable_shared_from_this<Entry> {
   public:
    // Returns the value, which the first caller's `build` returns; other callers join in its work.
    // Returns null if a stop was requested during `build`, and the next call then runs its own.
    template <typename Build>
    std::shared_ptr<const Value> GetOrBuild(const std::stop_token& stop, const Build& build) {
      // Only an exception leaves the flag unset.
      struct Stopped : std::exception {};
      try {
        tbb::collaborative_call_once(build_once_, [&] {
          value_ = build();
          if (stop.stop_requested()) throw Stopped();
        });
      } catch (const Stopped&) {
        return nullptr;
      }
      return {this->shared_from_this(), &value_};
    }

   private:
    tbb::collaborative_once_flag build_once_;
    Value value_;
  };
  using Entries = std::vector<std::shared_ptr<Entry>>;

  // Returns the process's entry for each of `keys`. An empty key gets one of its own.
  static Entries AcquireEntries(std::span<const std::string> keys) {
    // It is never destroyed, since the pool's threads can outlive main().
    static auto* const cache = new BuildCache;
    const absl::MutexLock lock(&cache->mutex_);
    Entries entries;
    for (const std::string& key : keys) {
      std::weak_ptr<Entry>& cached = cache->entries_[key];
      std::shared_ptr<Entry> entry = key.empty() ? nullptr : cached.lock();
      if (entry == nullptr) cached = entry = std::make_shared<Entry>();
      entries.push_back(std::move(entry));
    }
    cache->latest_entries_ = entries;
    absl::erase_if(cache->entries_, [](const auto& item) { return item.second.expired(); });
    return entries;
  }

 private:
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::weak_ptr<Entry>> entries_;
  Entries latest_entries_;
};

}  // namespace tessera::accel
