#include "coordinator/store/state_directory.h"

#include <fcntl.h>
#include <sys/file.h>

#include "common/rpc/credentials.h"
#include "common/rpc/join_file.h"
#include "common/rpc/json.h"
#include "common/system/atomic_file.h"
#include "common/system/file_io.h"

namespace tessera::store {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIdentityFileName = "identity.json";
constexpr mode_t kOwnerOnlyMode = 0600;

// An up-to-date file is not rewritten, so that a coordinator can start on a full disk.
absl::Status WritePrivateJsonFile(const fs::path& path, const google::protobuf::Message& message) {
  const std::string json = rpc::ToJson(message);
  std::error_code error;
  const bool is_private = fs::status(path, error).permissions() == fs::perms{kOwnerOnlyMode};
  if (is_private && sys::ReadFile(path, json.size()).value_or("") == json) return absl::OkStatus();
  return sys::AtomicFile::WriteContents(path, json, kOwnerOnlyMode);
}

}  // namespace

absl::Status LockStateDirectory(const fs::path& directory) {
  std::error_code error;
  if (fs::create_directories(directory, error)) {
    fs::permissions(directory, fs::perms::owner_all, error);
  }
  if (error) {
    return absl::ErrnoToStatus(
        error.value(), fmt::format("cannot create the state directory {}", directory.string()));
  }
  const int descriptor =
      open((directory / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, kOwnerOnlyMode);
  if (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
  if (errno != EWOULDBLOCK) {
    return SystemError("cannot lock the state directory {}", directory.string());
  }
  return FailedPreconditionError("another coordinator is using the state directory {}",
                                 directory.string());
}

absl::StatusOr<proto::Identity> LoadOrGenerateIdentity(const fs::path& directory, bool renew) {
  std::error_code error;
  if (renew || (!fs::exists(directory / kIdentityFileName, error) && !error)) {
    return rpc::GenerateIdentity();
  }
  return rpc::LoadIdentity(directory / kIdentityFileName);
}

absl::Status WriteCredentials(const fs::path& directory, const proto::Identity& identity,
                              const std::string& address) {
  RETURN_IF_ERROR(WritePrivateJsonFile(directory / kIdentityFileName, identity));
  // join.json is written last, so that a script can treat its existence as readiness.
  for (const rpc::Role role : {rpc::Role::kWorker, rpc::Role::kClient}) {
    RETURN_IF_ERROR(WritePrivateJsonFile(directory / rpc::GetJoinFileName(role),
                                         rpc::MakeJoinFile(identity, role, address)));
  }
  return sys::SyncDirectory(directory);
}

}  // namespace tessera::store
