#include "coordinator/store/state_host.h"

#include <string>
#include <system_error>

#include "common/system/atomic_file.h"
#include "common/system/hostname.h"

namespace tessera::store {

namespace fs = std::filesystem;

absl::Status ClaimStateDirectory(const fs::path& state_directory, bool may_replace_owner) {
  const fs::path record_directory = state_directory / "host";
  const std::string host_name = sys::GetHostName();
  std::error_code error;
  if (fs::exists(record_directory / host_name, error)) return absl::OkStatus();

  // Creating a directory is atomic on NFS too, so only one of several hosts is the first.
  const bool is_first = fs::create_directory(record_directory, error);
  if (!error && !is_first) {
    const fs::directory_iterator record(record_directory, error);
    const bool has_record = record != fs::directory_iterator();
    if (!may_replace_owner) {
      return FailedPreconditionError(
          "the state directory {} belongs to {}. Run the coordinator there, choose another "
          "directory with --state, or stop it there and pass --move-state",
          state_directory.string(),
          has_record ? "the host " + record->path().filename().string() : "another host");
    }
    if (has_record) fs::remove(record->path(), error);
  }
  if (error) {
    return absl::ErrnoToStatus(
        error.value(), fmt::format("cannot record this host in {}", record_directory.string()));
  }
  absl::Status status = sys::AtomicFile::WriteContents(record_directory / host_name, "", 0600);
  if (!status.ok()) fs::remove(record_directory, error);
  return status;
}

}  // namespace tessera::store
