// Exit statuses and the final error message, for tessera and tessera-worker.
#pragma once

#include <string>
#include <string_view>

#include "common/base/status.h"

namespace tessera::sys {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
// The coordinator cannot be reached, which is a status of kUnavailable.
inline constexpr int kExitUnreachable = 3;
// `wait --timeout` has expired.
inline constexpr int kExitTimeout = 4;

// Returns `status` as it is printed, with control characters escaped and no final newline. The text
// starts with the source location if there is one, and otherwise with `program`.
std::string FormatErrorMessage(std::string_view program, const absl::Status& status);

// Prints `status` to standard error unless it is OK, and returns the corresponding exit status.
int ReportStatus(std::string_view program, const absl::Status& status);

// Calls `main_function` with SIGPIPE and SIGXFSZ ignored, and returns its exit status. If a write
// to standard output has failed, reports that, and returns kExitFailure instead of kExitSuccess.
int RunMain(std::string_view program, int (*main_function)(int, char**), int argc, char** argv);

}  // namespace tessera::sys
