#include "coordinator/store/user_registry.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "common/base/escape.h"
#include "common/base/sha256.h"
#include "common/rpc/credentials.h"

namespace tessera::store {
namespace {

absl::Status ValidateUserName(const std::string& name) {
  const auto is_allowed = [](char character) {
    return absl::ascii_isalnum(character) || absl::StrContains("._-@", character);
  };
  if (name.empty() || name.size() > UserRegistry::kMaxNameBytes ||
      !absl::ascii_isalnum(name.front()) || !std::ranges::all_of(name, is_allowed)) {
    return InvalidArgumentError(
        "\"{}\" is not a valid user name; use up to {} ASCII letters, digits and the characters "
        "._-@, starting with a letter or digit",
        EscapeControlCharacters(name.substr(0, 2 * UserRegistry::kMaxNameBytes)),
        UserRegistry::kMaxNameBytes);
  }
  if (absl::EqualsIgnoreCase(name, job::kAdministratorName)) {
    return InvalidArgumentError("{} is the administrator, who uses join.json and has no quota",
                                job::kAdministratorName);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<UserRegistry>> UserRegistry::Open(JobStore& store,
                                                                 std::string administrator_secret) {
  ASSIGN_OR_RETURN(const std::vector<UserRecord> records, store.ReadUsers());
  std::unique_ptr<UserRegistry> registry(new UserRegistry(store, std::move(administrator_secret)));
  const absl::MutexLock lock(&registry->mutex_);
  for (const UserRecord& record : records) registry->records_[record.user.id] = record;
  return registry;
}

// Only digests are compared, so the time reveals nothing about a secret.
std::optional<job::User> UserRegistry::Authenticate(std::string_view secret) const {
  const std::string digest = ComputeSecretDigest(secret);
  if (digest == ComputeSecretDigest(administrator_secret_)) return job::User();
  const absl::MutexLock lock(&mutex_);
  for (const auto& [id, record] : records_) {
    if (record.secret_digest == digest) return record.user;
  }
  return std::nullopt;
}

bool UserRegistry::IsUserValid(const job::User& user) const {
  if (user.is_administrator()) return true;
  const absl::MutexLock lock(&mutex_);
  const auto entry = records_.find(user.id);
  return entry != records_.end() && !entry->second.is_removed() &&
         entry->second.user.secret_version == user.secret_version;
}

std::string UserRegistry::GetUserName(job::UserId id) const {
  if (id == job::kAdministratorId) return job::kAdministratorName;
  const absl::MutexLock lock(&mutex_);
  const auto entry = records_.find(id);
  if (entry == records_.end()) return fmt::format("#{}", id);
  return entry->second.user.name + (entry->second.is_removed() ? " (removed)" : "");
}

std::optional<uint64_t> UserRegistry::GetQuotaBytes(job::UserId id) const {
  const absl::MutexLock lock(&mutex_);
  const auto entry = records_.find(id);
  return entry == records_.end() ? std::nullopt : entry->second.quota_bytes;
}

std::vector<job::User> UserRegistry::ListUsers() const {
  std::vector<job::User> users = {job::User()};
  const absl::MutexLock lock(&mutex_);
  for (const auto& [id, record] : records_) {
    if (!record.is_removed()) users.push_back(record.user);
  }
  return users;
}

absl::StatusOr<std::string> UserRegistry::AddUser(const std::string& name,
                                                  std::optional<uint64_t> quota_bytes) {
  RETURN_IF_ERROR(ValidateUserName(name));
  const absl::MutexLock lock(&mutex_);
  if (const absl::StatusOr<UserRecord> existing = FindUser(name); existing.ok()) {
    return AlreadyExistsError(
        "the user {0} already exists; `tessera user renew {0}` replaces the join file",
        existing->user.name);
  }
  const job::UserId id = (records_.empty() ? job::kAdministratorId : records_.rbegin()->first) + 1;
  return IssueSecret({.user = {id, name}, .quota_bytes = quota_bytes});
}

absl::StatusOr<std::string> UserRegistry::RenewSecret(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(UserRecord record, FindUser(name));
  ++record.user.secret_version;
  return IssueSecret(std::move(record));
}

absl::Status UserRegistry::SetQuota(const std::string& name, std::optional<uint64_t> quota_bytes) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(UserRecord record, FindUser(name));
  record.quota_bytes = quota_bytes;
  return SaveUser(record);
}

absl::StatusOr<job::UserId> UserRegistry::RemoveUser(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(UserRecord record, FindUser(name));
  record.secret_digest.clear();
  RETURN_IF_ERROR(SaveUser(record));
  return record.user.id;
}

std::string UserRegistry::ComputeSecretDigest(std::string_view secret) const {
  return ComputeSha256(fmt::format("{} {}", administrator_secret_, secret));
}

absl::StatusOr<UserRecord> UserRegistry::FindUser(const std::string& name) const {
  RETURN_IF_ERROR(ValidateUserName(name));
  for (const auto& [id, record] : records_) {
    if (!record.is_removed() && absl::EqualsIgnoreCase(record.user.name, name)) return record;
  }
  return NotFoundError("there is no user {}; `tessera user list` lists them", name);
}

absl::StatusOr<std::string> UserRegistry::IssueSecret(UserRecord record) {
  std::string secret = rpc::GenerateSecret();
  record.secret_digest = ComputeSecretDigest(secret);
  RETURN_IF_ERROR(SaveUser(record));
  return secret;
}

absl::Status UserRegistry::SaveUser(const UserRecord& record) {
  RETURN_IF_ERROR(store_.WriteUser(record));
  records_[record.user.id] = record;
  return absl::OkStatus();
}

}  // namespace tessera::store
