// The dashboard's access tokens, one for each user who has asked for a URL. They are not stored, so
// a restart invalidates them. Thread-safe.
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "coordinator/job/user.h"

namespace tessera::web {

struct DashboardSession {
  job::User user;
  // On the user's host. The page shows it in example commands.
  std::string join_file_path;
  std::string access_token;
};

class DashboardSessions {
 public:
  // Returns the access token of `user`. It changes only if the user's secret has been replaced.
  std::string OpenSession(const job::User& user, const std::string& join_file_path);
  std::optional<DashboardSession> FindSession(std::string_view access_token) const;

 private:
  mutable absl::Mutex mutex_;
  std::map<job::UserId, DashboardSession> sessions_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tessera::web
