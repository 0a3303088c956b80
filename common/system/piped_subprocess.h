// A child process with which the parent exchanges lines interactively.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace tessera::sys {

// The child's three standard streams are one socket. It is killed if the thread that started it
// exits.
class PipedSubprocess {
 public:
  static absl::StatusOr<std::unique_ptr<PipedSubprocess>> Start(
      const std::vector<std::string>& command);
  PipedSubprocess(const PipedSubprocess&) = delete;
  PipedSubprocess& operator=(const PipedSubprocess&) = delete;
  // Kills the child's process group.
  ~PipedSubprocess();

  // Sets the time after which a read or write that makes no progress fails. 0 disables the timeout.
  void SetTimeout(int seconds) const;
  // Ignores errors, because the next ReadLine then fails too.
  void Send(std::string_view bytes) const;
  // Returns a line without its newline, or nullopt at end of file, after Shutdown or on timeout.
  std::optional<std::string> ReadLine();
  // Shuts down the socket in both directions. Thread-safe.
  void Shutdown() const;
  // Returns the exit status, or nullopt if the child is still running after `seconds`.
  std::optional<int> WaitForExit(double seconds) const;

 private:
  PipedSubprocess(pid_t pid, int socket) : pid_(pid), socket_(socket) {}

  const pid_t pid_;
  const int socket_;
  std::string read_buffer_;
};

}  // namespace tessera::sys
