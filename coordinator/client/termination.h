// Terminates a client without leaving temporary files. Nothing else needs cleanup, since a
// coordinator cancels the attached job of a client that disconnects.
#pragma once

#include <absl/status/status.h>

#include <stop_token>

#include "common/system/exit_code.h"

namespace tessera::client {

// Starts a thread that handles a termination signal: it removes the uncommitted files, runs the
// stop callbacks of the returned source, and raises the signal again. Must be called before any
// other thread starts.
std::stop_source InstallSignalHandler();

// Removes the uncommitted files, prints `status`, runs the callbacks of `stop_source`, and exits
// with `exit_status` without waiting for other threads.
[[noreturn]] void AbortProcess(const absl::Status& status, const std::stop_source& stop_source,
                               int exit_status = sys::kExitFailure);

}  // namespace tessera::client
