#include "coordinator/launch/ssh/ssh_client.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <initializer_list>

#include "common/rpc/peer_timeout.h"

namespace tessera::launch {
namespace {

// Returns the first of `lines` that contains one of `fragments`, or null.
const std::string* FindLine(const std::vector<std::string>& lines,
                            std::initializer_list<const char*> fragments) {
  for (const std::string& line : lines) {
    for (const char* fragment : fragments) {
      if (absl::StrContains(line, fragment)) return &line;
    }
  }
  return nullptr;
}

// Classifies a connection that the peer closed, as `closed_line` of `lines` reports. With a jump
// host, that is the first of two such lines.
absl::Status ClassifyClosedConnection(const std::vector<std::string>& lines,
                                      const std::string* closed_line) {
  const bool is_before_identification =
      closed_line != lines.data() && closed_line[-1].starts_with("kex_exchange_identification");
  if (!is_before_identification) {
    constexpr ptrdiff_t kCauseLineCount = 2;
    const std::string* const first =
        closed_line - std::min(kCauseLineCount, closed_line - lines.data());
    return PermissionDeniedError("the login was rejected: {}",
                                 absl::StrJoin(first, closed_line + 1, "; "));
  }
  if (absl::StrContains(*closed_line, "UNKNOWN")) {
    return AbortedError(
        "the jump host or proxy closed the connection without a message, which LogLevel QUIET or "
        "ControlPersist hides; run `ssh -v` manually to see the cause");
  }
  return ResourceExhaustedError("{}; the server may be at its MaxStartups limit", *closed_line);
}

}  // namespace

std::vector<std::string> MakeSshCommand(const Host& host) {
  std::vector<std::string> command = {"ssh", "-T", "-a", "-x"};
  const std::string keepalive_option =
      fmt::format("ServerAliveInterval={}", std::ceil(rpc::GetPeerTimeoutSeconds() / 5));
  // BatchMode disables prompts, which many hosts would show concurrently. LogLevel reveals
  // the stage at which a connection closed. The last three options override settings for
  // interactive use, which would cause port conflicts, leave a master process running, or replace
  // the command.
  for (const char* option :
       {"BatchMode=yes", "ConnectTimeout=10", keepalive_option.c_str(), "ServerAliveCountMax=4",
        "LogLevel=VERBOSE", "ClearAllForwardings=yes", "ControlMaster=no", "RemoteCommand=none"}) {
    command.insert(command.end(), {"-o", option});
  }
  if (!host.user.empty()) command.insert(command.end(), {"-l", host.user});
  if (host.port != 0) command.insert(command.end(), {"-p", std::to_string(host.port)});
  // The user's login shell interprets only this command, so it need not be a POSIX shell.
  command.insert(command.end(), {"--", host.name, "exec sh"});
  return command;
}

bool IsSshProgressNotice(const std::string& line) {
  return std::ranges::any_of(
      std::array{"Authenticated ", "Bytes per second:", "Disconnected from", "Transferred:"},
      [&](const char* prefix) { return line.starts_with(prefix); });
}

absl::Status ClassifySshLoginError(const std::vector<std::string>& lines) {
  if (FindLine(lines, {"Host key verification"}) != nullptr) {
    return FailedPreconditionError(
        "the host key is unknown or has changed; run ssh manually to verify it");
  }
  if (const std::string* line = FindLine(lines, {"Permission denied ("})) {
    return PermissionDeniedError(
        "{} ssh must log in without a password: see ssh-copy-id and ssh-add", *line);
  }
  if (const std::string* line = FindLine(lines, {"administratively prohibited"}))
    return PermissionDeniedError("the jump host refuses to forward the connection: {}", *line);
  if (const std::string* line =
          FindLine(lines, {"connect to host", "connect failed", "resolve hostname", "Broken pipe",
                           "Connection timed out", "not responding"})) {
    return UnavailableError("{}", *line);
  }
  if (const std::string* line =
          FindLine(lines, {"Connection closed by ", "Connection reset by "})) {
    // The line about the identification contains the same words.
    if (line->starts_with("kex_exchange_identification") && line != &lines.back()) ++line;
    return ClassifyClosedConnection(lines, line);
  }
  return AbortedError("{}", lines.back());
}

}  // namespace tessera::launch
