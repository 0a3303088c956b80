// Writes a file atomically: the data goes to a hidden temporary file in the same directory, which
// Commit flushes and renames. An existing file at the path is unchanged until then.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "common/base/status.h"

namespace tessera::sys {

class AtomicFile {
 public:
  // Creates missing parent directories. The umask applies to `mode`.
  static absl::StatusOr<std::unique_ptr<AtomicFile>> Create(std::filesystem::path path,
                                                            mode_t mode = 0666);
  static absl::Status WriteContents(const std::filesystem::path& path, std::string_view bytes,
                                    mode_t mode);
  // Removes this process's temporary files before it exits. Any later call that creates, commits or
  // destroys an AtomicFile blocks forever.
  static void RemoveAllUncommitted();
  // Removes the temporary files that killed processes have left in `directory`.
  static void RemoveStaleTempFiles(const std::filesystem::path& directory);

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  // Removes the temporary file unless it was committed.
  ~AtomicFile();

  absl::Status Write(uint64_t offset, std::string_view bytes);
  absl::Status Commit();

  const std::filesystem::path& path() const { return path_; }
  // Valid until Commit.
  const std::filesystem::path& temp_path() const { return temp_path_; }
  int descriptor() const { return descriptor_; }

 private:
  AtomicFile(std::filesystem::path path, std::filesystem::path temp_path, int descriptor)
      : path_(std::move(path)), temp_path_(std::move(temp_path)), descriptor_(descriptor) {}

  const std::filesystem::path path_;
  const std::filesystem::path temp_path_;
  const int descriptor_;
};

// Flushes the entries of `directory` to disk, so that they survive a power failure.
absl::Status SyncDirectory(const std::filesystem::path& directory);

}  // namespace tessera::sys
