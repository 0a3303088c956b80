// The files of `tessera serve` other than the job store: the lock, the identity and the join files.
#pragma once

#include <filesystem>
#include <string>

#include "common/base/status.h"
#include "proto/credentials.pb.h"

namespace tessera::store {

// Creates `directory` if necessary, and locks it against other coordinators until the process
// exits.
absl::Status LockStateDirectory(const std::filesystem::path& directory);

// Returns the stored identity, or a new one if there is none or `renew` is set.
absl::StatusOr<proto::Identity> LoadOrGenerateIdentity(const std::filesystem::path& directory,
                                                       bool renew);

// Writes the identity and both join files, readable only by their owner.
absl::Status WriteCredentials(const std::filesystem::path& directory,
                              const proto::Identity& identity, const std::string& address);

}  // namespace tessera::store
