#include "common/rpc/join_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "common/rpc/credentials.h"
#include "common/system/environment.h"
#include "common/system/file_io.h"

namespace tessera::rpc {
namespace {

// Reads a JoinFile or an Identity from `path`. `description` names the type in error messages.
// The JSON parser's own messages are discarded, because they can quote the secret.
template <typename Message>
absl::StatusOr<Message> LoadCredentials(const std::string& path, std::string_view description) {
  constexpr size_t kMaxFileBytes = size_t{1} << 20;
  ASSIGN_OR_RETURN(const std::string text, path == "-" ? sys::ReadStream(stdin, path, kMaxFileBytes)
                                                       : sys::ReadFile(path, kMaxFileBytes));
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  Message message;
  const std::string json(absl::StripPrefix(text, "\xEF\xBB\xBF"));
  if (!google::protobuf::util::JsonStringToMessage(json, &message, options).ok() ||
      message.format_version() == 0 || message.certificate().empty()) {
    return DataLossError("{} is not {} that `tessera serve` wrote", path, description);
  }
  if (message.format_version() > kCredentialsFormatVersion) {
    return FailedPreconditionError("{} was written by a later version of Tessera", path);
  }
  if (!IsCertificate(message.certificate())) {
    return DataLossError("the certificate in {} is damaged", path);
  }
  return message;
}

}  // namespace

const char* GetJoinFileName(Role role) {
  return role == Role::kClient ? "join.json" : "worker.json";
}

proto::JoinFile MakeJoinFile(const proto::Identity& identity, Role role,
                             const std::string& address) {
  proto::JoinFile join_file;
  join_file.set_format_version(kCredentialsFormatVersion);
  join_file.set_address(address);
  join_file.set_certificate(identity.certificate());
  join_file.set_secret(role == Role::kClient ? identity.client_secret() : identity.worker_secret());
  return join_file;
}

std::string GetExplicitJoinFilePath(const std::string& path) {
  return path.empty() ? sys::GetEnvironmentVariable("TESSERA_JOIN") : path;
}

std::string ResolveJoinFilePath(const std::string& path, Role role) {
  const std::string explicit_path = GetExplicitJoinFilePath(path);
  return explicit_path.empty() ? (sys::GetDefaultStateDirectory() / GetJoinFileName(role)).string()
                               : explicit_path;
}

absl::StatusOr<proto::JoinFile> LoadJoinFile(std::string path, Role role) {
  const bool is_default = GetExplicitJoinFilePath(path).empty();
  path = ResolveJoinFilePath(path, role);
  if (std::error_code error; is_default && !std::filesystem::exists(path, error)) {
    return NotFoundError(
        "there is no {}; start `tessera serve` here, or name a join file with --join", path);
  }
  ASSIGN_OR_RETURN(proto::JoinFile join_file,
                   LoadCredentials<proto::JoinFile>(path, "a join file"));
  // The secret must be valid in an HTTP header.
  if (join_file.address().empty() || join_file.secret().empty() ||
      !std::ranges::all_of(join_file.secret(), absl::ascii_isgraph)) {
    return DataLossError("{} lacks a usable address or secret", path);
  }
  return join_file;
}

absl::StatusOr<proto::Identity> LoadIdentity(const std::string& path) {
  ASSIGN_OR_RETURN(proto::Identity identity, LoadCredentials<proto::Identity>(path, "an identity"));
  if (identity.client_secret().empty() || identity.worker_secret().empty()) {
    return DataLossError("{} lacks a secret; --new-secrets replaces it", path);
  }
  return identity;
}

}  // namespace tessera::rpc
