// The coordinator's users, other than the administrator. They are stored in jobs.sqlite, and
// cached, so that authenticating a call causes no I/O. Thread-safe.
#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "coordinator/job/user.h"
#include "coordinator/store/job_store.h"

namespace tessera::store {

class UserRegistry {
 public:
  static constexpr size_t kMaxNameBytes = 64;

  // Users' secrets are valid only with the `administrator_secret` under which they were issued, so
  // replacing that revokes them all. `store` must outlive the registry.
  static absl::StatusOr<std::unique_ptr<UserRegistry>> Open(JobStore& store,
                                                            std::string administrator_secret);

  // Returns the holder of `secret`, which may be the administrator.
  std::optional<job::User> Authenticate(std::string_view secret) const;
  // Returns false once the user has been removed, or has been given another secret.
  bool IsUserValid(const job::User& user) const;
  // A removed user keeps a name.
  std::string GetUserName(job::UserId id) const;
  // Returns nullopt if the user has the default quota.
  std::optional<uint64_t> GetQuotaBytes(job::UserId id) const;
  // Returns the administrator, and then the current users in the order of their addition.
  std::vector<job::User> ListUsers() const;

  // These two return the user's new secret.
  absl::StatusOr<std::string> AddUser(const std::string& name, std::optional<uint64_t> quota_bytes);
  absl::StatusOr<std::string> RenewSecret(const std::string& name);
  absl::Status SetQuota(const std::string& name, std::optional<uint64_t> quota_bytes);
  absl::StatusOr<job::UserId> RemoveUser(const std::string& name);

 private:
  UserRegistry(JobStore& store, std::string administrator_secret)
      : store_(store), administrator_secret_(std::move(administrator_secret)) {}

  std::string ComputeSecretDigest(std::string_view secret) const;
  absl::StatusOr<UserRecord> FindUser(const std::string& name) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<std::string> IssueSecret(UserRecord record) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status SaveUser(const UserRecord& record) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  JobStore& store_;
  const std::string administrator_secret_;
  mutable absl::Mutex mutex_;
  std::map<job::UserId, UserRecord> records_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tessera::store
