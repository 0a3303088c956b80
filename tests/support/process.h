// Runs the built programs as child processes.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/temp_directory.h"

namespace tessera::test {

using Command = std::vector<std::string>;

inline Command operator+(Command command, const Command& suffix) {
  command.insert(command.end(), suffix.begin(), suffix.end());
  return command;
}

struct ProcessResult {
  int exit_code;  // 128 plus the signal number if a signal terminated the process.
  std::string out;
  std::string err;
};

// A child process, which the destructor kills. The built programs come first on its PATH, and its
// XDG_STATE_HOME and XDG_CACHE_HOME are temporary directories.
class Process {
 public:
  // `command` may start with NAME=VALUE assignments, as for env(1).
  Process(const TempDirectory& working_directory, const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void SendSignal(int signal);
  bool IsRunning();
  // Return the standard error and the standard output written so far.
  std::string err() const { return log_directory_.ReadContents("err"); }
  std::string out() const { return log_directory_.ReadContents("out"); }
  // Waits until standard error contains `text`. Returns false on timeout.
  [[nodiscard]] bool WaitForStderr(const std::string& text) const;
  // Waits until the process exits.
  ProcessResult Wait();

 private:
  void Reap(int waitpid_options);

  TempDirectory log_directory_;
  pid_t pid_;
  std::optional<int> exit_code_;
};

inline ProcessResult RunCommand(const TempDirectory& working_directory, const Command& command) {
  return Process(working_directory, command).Wait();
}
inline ProcessResult RunShell(const TempDirectory& working_directory, const std::string& script) {
  return RunCommand(working_directory, {"sh", "-c", script});
}

// Polls `condition` until it is true, and returns false on timeout. The timeout is 60 s, far more
// than a correct program needs on a loaded host. Once the test has failed it is 2 s, so that
// further waits do not exceed CTest's timeout.
[[nodiscard]] bool WaitUntil(const std::function<bool()>& condition);

}  // namespace tessera::test
