// Everything that depends on OpenSSH's client: its command line and its messages. ssh exits with
// the same status for every failure, so the cause is available only as text.
#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "coordinator/launch/ssh/host_file.h"

namespace tessera::launch {

// The exit status of ssh when ssh itself fails, and not the remote command.
inline constexpr int kSshErrorExitStatus = 255;

// Returns the command that runs a non-interactive `sh` on `host`.
std::vector<std::string> MakeSshCommand(const Host& host);

// Returns whether `line` is one that ssh prints about a connection's progress, and not the cause of
// a failure.
bool IsSshProgressNotice(const std::string& line);

// Converts the last `lines` of output of a failed login, at least one, to an error. The code is
// kUnavailable for a network failure, and kResourceExhausted if a server dropped the connection
// before identifying itself, as a busy one does. Retrying any other failure can get the account
// locked.
absl::Status ClassifySshLoginError(const std::vector<std::string>& lines);

}  // namespace tessera::launch
