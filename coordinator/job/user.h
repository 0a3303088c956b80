// The identity of a client, which decides the jobs that it may read and control.
#pragma once

#include <cstdint>
#include <string>

namespace tessera::job {

// An ID is never reused, even if a removed user's name is.
using UserId = uint32_t;

// The holder of join.json.
inline constexpr UserId kAdministratorId = 0;
inline constexpr const char* kAdministratorName = "admin";

// The default value is the administrator.
struct User {
  UserId id = kAdministratorId;
  std::string name = kAdministratorName;
  // Increases when the user's secret is replaced.
  uint32_t secret_version = 0;

  bool is_administrator() const { return id == kAdministratorId; }
  bool CanAccessJobsOf(UserId owner_id) const { return is_administrator() || id == owner_id; }
};

}  // namespace tessera::job
