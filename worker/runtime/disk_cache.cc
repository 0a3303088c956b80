#include "worker/runtime/disk_cache.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <system_error>
#include <vector>

#include "common/base/sha256.h"
#include "common/system/file_io.h"

namespace tessera::runtime {
namespace {

namespace fs = std::filesystem;

constexpr const char* kExtension = ".tessera-asset";
constexpr size_t kChecksumBytes = 64;
constexpr uint64_t kMinFreeBytes = uint64_t{256} << 20;
// An eviction frees at least this fraction of the limit, which amortizes its scan.
constexpr uint64_t kHeadroomDivisor = 16;

std::string ComputeChecksum(const std::string& key, std::string_view bytes) {
  Sha256Hasher hasher;
  hasher.Update(key);
  hasher.Update(bytes);
  return hasher.Finish();
}

// Counts whole blocks, so that many small entries do not exceed the limit.
uint64_t RoundUpToBlock(uint64_t file_bytes) {
  constexpr uint64_t kFileSystemBlockBytes = 4096;
  return (file_bytes + kFileSystemBlockBytes - 1) / kFileSystemBlockBytes * kFileSystemBlockBytes;
}

}  // namespace

std::optional<std::string> DiskCache::Load(const std::string& key) const {
  if (max_bytes_ == 0 || !IsDirectoryPrivate()) return std::nullopt;
  const fs::path path = GetPath(key);
  absl::StatusOr<std::string> contents = sys::ReadFile(path, max_bytes_);
  if (!contents.ok()) return std::nullopt;
  const std::string checksum = contents->substr(0, kChecksumBytes);
  contents->erase(0, kChecksumBytes);
  if (checksum != ComputeChecksum(key, *contents)) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // Marks it as recently used.
  return *std::move(contents);
}

absl::Status DiskCache::Store(const std::string& key, std::string_view bytes) {
  absl::Status status = WriteEntry(key, bytes);
  if (!status.ok()) max_bytes_ = 0;
  return status;
}

fs::path DiskCache::GetPath(const std::string& key) const {
  return directory_ / (ComputeSha256(key) + kExtension);
}

bool DiskCache::IsDirectoryPrivate() const {
  struct stat attributes = {};
  return stat(directory_.c_str(), &attributes) == 0 && attributes.st_uid == geteuid() &&
         (attributes.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

absl::Status DiskCache::WriteEntry(const std::string& key, std::string_view bytes) {
  const uint64_t entry_bytes = RoundUpToBlock(kChecksumBytes + bytes.size());
  if (entry_bytes > max_bytes_) return absl::OkStatus();
  std::error_code error;
  fs::create_directories((directory_ / "").parent_path().parent_path(), error);
  if (mkdir(directory_.c_str(), 0700) != 0 && errno != EEXIST) {
    return SystemError("cannot create the directory {}", directory_.string());
  }
  if (!IsDirectoryPrivate()) {
    return PermissionDeniedError("another user owns or may write to {}", directory_.string());
  }
  if (entry_bytes > headroom_bytes_) {
    headroom_bytes_ = std::max(entry_bytes, max_bytes_ / kHeadroomDivisor);
    EvictEntries(max_bytes_ - headroom_bytes_);
  }
  if (fs::space(directory_, error).available < entry_bytes + kMinFreeBytes) return absl::OkStatus();
  headroom_bytes_ -= entry_bytes;

  const fs::path path = GetPath(key);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  std::FILE* const file = descriptor < 0 ? nullptr : fdopen(descriptor, "wb");
  if (file == nullptr) return SystemError("cannot write {}", path.string());
  const absl::Cleanup close_file = [file] { std::fclose(file); };
  std::fputs(ComputeChecksum(key, bytes).c_str(), file);
  if (std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() && std::fflush(file) == 0) {
    return absl::OkStatus();
  }
  const absl::Cleanup remove_file = [&path] { unlink(path.c_str()); };
  return SystemError("cannot write {}", path.string());
}

void DiskCache::EvictEntries(uint64_t target_bytes) const {
  struct Entry {
    fs::file_time_type last_use_time;
    uint64_t size_bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(directory_, error)) {
    if (file.path().extension() != kExtension) continue;
    const uint64_t file_bytes = file.file_size(error);
    if (!error) entries.push_back({file.last_write_time(error), RoundUpToBlock(file_bytes), file});
  }
  std::ranges::sort(entries, std::greater(), &Entry::last_use_time);
  uint64_t total_bytes = 0;
  for (const Entry& entry : entries) {
    total_bytes += entry.size_bytes;
    if (total_bytes > target_bytes) fs::remove(entry.path, error);
  }
}

}  // namespace tessera::runtime
