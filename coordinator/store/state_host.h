// Binds a state directory to one host. Where hosts share a home directory, a coordinator on another
// host would otherwise redirect the join files to itself, and file locks may not span hosts.
#pragma once

#include <filesystem>

#include "common/base/status.h"

namespace tessera::store {

// Records this host as the owner of the existing `state_directory`. Returns kFailedPrecondition if
// another host owns it, unless `may_replace_owner`.
//
// The record is an empty file host/HOSTNAME, which the systemd user unit can test for.
absl::Status ClaimStateDirectory(const std::filesystem::path& state_directory,
                                 bool may_replace_owner);

}  // namespace tessera::store
