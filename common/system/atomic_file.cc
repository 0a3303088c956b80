#include "common/system/atomic_file.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <mutex>
#include <set>

#include "common/system/secure_random.h"

namespace tessera::sys {
namespace {

namespace fs = std::filesystem;

// The temporary files of all uncommitted AtomicFiles.
struct TempFileRegistry {
  // Never destroyed, because a signal can arrive while the process exits.
  static TempFileRegistry& GetInstance() {
    static auto* const registry = new TempFileRegistry;
    return *registry;
  }

  std::mutex mutex;
  std::set<fs::path> paths;
};

}  // namespace

absl::StatusOr<std::unique_ptr<AtomicFile>> AtomicFile::Create(fs::path path, mode_t mode) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) {
    return FailedPreconditionError("cannot create the directory {}: {}",
                                   path.parent_path().string(), error.message());
  }

  fs::path temp_path = path.parent_path() / fmt::format(".tessera-{}.part", GenerateRandomHex(8));
  const std::scoped_lock lock(TempFileRegistry::GetInstance().mutex);
  const int descriptor = open(temp_path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0) return SystemError("cannot write {}", path.string());
  // RemoveStaleTempFiles skips locked files.
  flock(descriptor, LOCK_EX | LOCK_NB);
  TempFileRegistry::GetInstance().paths.insert(temp_path);
  return std::unique_ptr<AtomicFile>(
      new AtomicFile(std::move(path), std::move(temp_path), descriptor));
}

absl::Status AtomicFile::WriteContents(const fs::path& path, std::string_view bytes, mode_t mode) {
  ASSIGN_OR_RETURN(const std::unique_ptr<AtomicFile> file, Create(path, mode));
  RETURN_IF_ERROR(file->Write(0, bytes));
  return file->Commit();
}

void AtomicFile::RemoveAllUncommitted() {
  TempFileRegistry::GetInstance().mutex.lock();
  for (const fs::path& path : TempFileRegistry::GetInstance().paths) unlink(path.c_str());
}

void AtomicFile::RemoveStaleTempFiles(const fs::path& directory) {
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(directory, error)) {
    if (!path.filename().native().starts_with(".tessera-") || path.extension() != ".part") continue;
    const int descriptor = open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) continue;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) unlink(path.c_str());
    close(descriptor);
  }
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  const std::scoped_lock lock(TempFileRegistry::GetInstance().mutex);
  if (TempFileRegistry::GetInstance().paths.erase(temp_path_) > 0) unlink(temp_path_.c_str());
}

absl::Status AtomicFile::Write(uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written_bytes =
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written_bytes < 0) return SystemError("cannot write {}", path_.string());
    bytes.remove_prefix(written_bytes);
    offset += written_bytes;
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::Commit() {
  // A network file system may report a full disk only here.
  if (fdatasync(descriptor_) != 0) return SystemError("cannot write {}", path_.string());
  const std::scoped_lock lock(TempFileRegistry::GetInstance().mutex);
  if (rename(temp_path_.c_str(), path_.c_str()) != 0) {
    return SystemError("cannot write {}", path_.string());
  }
  TempFileRegistry::GetInstance().paths.erase(temp_path_);
  return absl::OkStatus();
}

absl::Status SyncDirectory(const fs::path& directory) {
  const int descriptor = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const absl::Cleanup close_descriptor = [descriptor] { close(descriptor); };
  if (descriptor >= 0 && fsync(descriptor) == 0) return absl::OkStatus();
  return SystemError("cannot write to {}", directory.string());
}

}  // namespace tessera::sys
