// Starts child processes. Each function searches PATH for command[0].
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace tessera::sys {

struct Subprocess {
  pid_t pid;
  // The write end of a pipe to the child's standard input. The caller closes it.
  int stdin_fd;
};

struct SpawnOptions {
  int stdin_fd = STDIN_FILENO;
  int stdout_fd = STDOUT_FILENO;
  int stderr_fd = STDERR_FILENO;
  // Calls setsid: the child has no controlling terminal, and its pid is its process group ID.
  bool new_session = false;
  // If false, the child is killed when the thread that started it exits.
  bool outlives_parent = false;
};

// Both fail if the program cannot be executed. The caller reaps the child.
absl::StatusOr<pid_t> SpawnProcess(std::vector<std::string> command, const SpawnOptions& options);
absl::StatusOr<Subprocess> SpawnProcess(std::vector<std::string> command,
                                        int stdout_fd = STDOUT_FILENO);

// Runs `command` with `input` as its standard input, and returns its standard output. The child
// inherits standard error. Fails with kAborted unless it exits with status 0.
absl::StatusOr<std::string> CaptureOutput(const std::vector<std::string>& command,
                                          std::string_view input = {});

}  // namespace tessera::sys
