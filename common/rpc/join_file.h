// Join files, which hold a coordinator's address, its certificate and one of its secrets, and the
// identity file from which the coordinator generates them.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/status.h"
#include "common/rpc/json.h"
#include "proto/credentials.pb.h"

namespace tessera::rpc {

// Selects a secret. The client's authorizes every call; see StartServer for the worker's.
enum class Role : uint8_t { kClient, kWorker };

// Returns "join.json" or "worker.json".
const char* GetJoinFileName(Role role);

proto::JoinFile MakeJoinFile(const proto::Identity& identity, Role role,
                             const std::string& address);

// Returns `path`, or $TESSERA_JOIN if `path` is empty.
std::string GetExplicitJoinFilePath(const std::string& path);
// Returns GetExplicitJoinFilePath(path) or, if that is empty, the path of the join file for `role`
// in the default state directory.
std::string ResolveJoinFilePath(const std::string& path, Role role);

// Reads and validates the file at ResolveJoinFilePath(path, role). "-" is standard input.
absl::StatusOr<proto::JoinFile> LoadJoinFile(std::string path, Role role);
absl::StatusOr<proto::Identity> LoadIdentity(const std::string& path);

}  // namespace tessera::rpc
