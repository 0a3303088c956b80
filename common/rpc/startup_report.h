// The line that `tessera-worker --confirm` writes to standard output, to tell a launcher whether it
// has joined: "status CODE MESSAGE", where CODE is an absl::StatusCode in decimal. Only CODE has
// meaning to the launcher; MESSAGE is for the user.
#pragma once

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace tessera::rpc {

inline std::string FormatStartupReport(const absl::Status& status) {
  return fmt::format("status {} {}", status.raw_code(), GetMessage(status));
}

// Returns nullopt if `line` is not a startup report.
inline std::optional<absl::Status> ParseStartupReport(const std::string& line) {
  std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(' ', 2));
  fields.resize(3);
  int code = 0;
  if (fields[0] != "status" || !absl::SimpleAtoi(fields[1], &code)) return std::nullopt;
  return absl::Status(static_cast<absl::StatusCode>(code), fields[2]);
}

}  // namespace tessera::rpc
