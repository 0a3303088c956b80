// A size-limited cache of byte strings in a directory, with LRU eviction. Several processes may
// share the directory. Not thread-safe.
//
// Each file starts with a SHA-256 digest of its key and contents. So a truncated, corrupt or
// half-written file is a cache miss, and a write needs no lock, rename or flush.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/status.h"

namespace tessera::runtime {

class DiskCache {
 public:
  // The first Store creates `directory`. A `max_bytes` of 0 disables the cache.
  DiskCache(std::filesystem::path directory, uint64_t max_bytes)
      : directory_(std::move(directory)), max_bytes_(max_bytes) {}

  // Returns nullopt unless the cache has an intact entry for `key`.
  std::optional<std::string> Load(const std::string& key) const;
  // Stores nothing if `bytes` exceeds the limit, or would nearly fill the file system. After an
  // error, the cache is disabled.
  absl::Status Store(const std::string& key, std::string_view bytes);

 private:
  std::filesystem::path GetPath(const std::string& key) const;
  bool IsDirectoryPrivate() const;
  absl::Status WriteEntry(const std::string& key, std::string_view bytes);
  // Deletes the least recently used entries until the rest have at most `target_bytes`.
  void EvictEntries(uint64_t target_bytes) const;

  std::filesystem::path directory_;
  uint64_t max_bytes_;
  // The size that may be written before the next EvictEntries, which scans the directory.
  uint64_t headroom_bytes_ = 0;
};

}  // namespace tessera::runtime
