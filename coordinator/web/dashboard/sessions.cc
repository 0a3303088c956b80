#include "coordinator/web/dashboard/sessions.h"

#include "coordinator/web/http_server.h"

namespace tessera::web {

std::string DashboardSessions::OpenSession(const job::User& user,
                                           const std::string& join_file_path) {
  const absl::MutexLock lock(&mutex_);
  DashboardSession& session = sessions_[user.id];
  if (session.access_token.empty() || session.user.secret_version != user.secret_version) {
    session.access_token = GenerateAccessToken();
  }
  session.user = user;
  session.join_file_path = join_file_path;
  return session.access_token;
}

std::optional<DashboardSession> DashboardSessions::FindSession(
    std::string_view access_token) const {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [user_id, session] : sessions_) {
    if (AreTokensEqual(session.access_token, access_token)) return session;
  }
  return std::nullopt;
}

}  // namespace tessera::web
