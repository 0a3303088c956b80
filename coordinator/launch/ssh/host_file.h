// Parses a host file, in which each line is `[user@]host[:port] [threads=N]`.
#pragma once

#include <string>

#include <vector>

#include "common/base/status.h"

namespace tessera::launch {

// `user` and `name` contain no character that is special to ssh or to a shell.
struct Host {
  std::string user;  // Empty selects ssh's default.
  std::string name;
  int port = 0;          // 0 selects ssh's default.
  int thread_count = 0;  // 0 if the line does not set it.

  // Returns `[user@]host[:port]`.
  std::string FormatLabel() const;
};

// Returns at least one host, without duplicates.
absl::StatusOr<std::vector<Host>> ReadHostFile(const std::string& path);

}  // namespace tessera::launch
