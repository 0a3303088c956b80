#include "common/system/subprocess.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <iterator>
#include <utility>

#include "common/system/exit_code.h"
#include "common/system/signals.h"

namespace tessera::sys {

absl::StatusOr<pid_t> SpawnProcess(std::vector<std::string> command, const SpawnOptions& options) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  std::array<int, 2> errno_pipe{};  // Carries errno, or is closed by a successful exec.
  if (pipe2(errno_pipe.data(), O_CLOEXEC) != 0) return SystemError("cannot create a pipe");

  const pid_t parent_pid = getpid();
  const pid_t child_pid = fork();
  if (child_pid == 0) {
    if (!options.outlives_parent) prctl(PR_SET_PDEATHSIG, SIGKILL);
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    if (options.new_session) {
      setsid();
      UnblockTerminationSignals();
    }
    if (getppid() == parent_pid && dup2(options.stdin_fd, STDIN_FILENO) >= 0 &&
        dup2(options.stdout_fd, STDOUT_FILENO) >= 0 &&
        dup2(options.stderr_fd, STDERR_FILENO) >= 0) {
      execvp(arguments[0], arguments.data());
    }
    [[maybe_unused]] const ssize_t written = write(errno_pipe[1], &errno, sizeof(errno));
    _exit(kExitFailure);
  }
  int error = errno;
  close(errno_pipe[1]);
  const bool has_started = child_pid > 0 && read(errno_pipe[0], &error, sizeof(error)) == 0;
  close(errno_pipe[0]);
  if (has_started) return child_pid;
  if (child_pid > 0) waitpid(child_pid, nullptr, 0);
  errno = error;
  return SystemError("cannot run {}", command[0]);
}

absl::StatusOr<Subprocess> SpawnProcess(std::vector<std::string> command, int stdout_fd) {
  std::array<int, 2> input{};
  if (pipe2(input.data(), O_CLOEXEC) != 0) return SystemError("cannot create a pipe");
  const absl::StatusOr<pid_t> child_pid =
      SpawnProcess(std::move(command), SpawnOptions{.stdin_fd = input[0], .stdout_fd = stdout_fd});
  close(input[0]);
  if (child_pid.ok()) return Subprocess{*child_pid, input[1]};
  close(input[1]);
  return child_pid.status();
}

absl::StatusOr<std::string> CaptureOutput(const std::vector<std::string>& command,
                                          std::string_view input) {
  // Unlike pipes, memory files never fill, so writing the input cannot deadlock with the child.
  const SpawnOptions options = {.stdin_fd = memfd_create("input", MFD_CLOEXEC),
                                .stdout_fd = memfd_create("output", MFD_CLOEXEC)};
  const absl::Cleanup close_files = [&] {
    close(options.stdin_fd);
    close(options.stdout_fd);
  };
  if (options.stdout_fd < 0 || pwrite(options.stdin_fd, input.data(), input.size(), 0) < 0) {
    return SystemError("cannot run {}", command[0]);
  }
  ASSIGN_OR_RETURN(const pid_t child_pid, SpawnProcess(command, options));
  int status = -1;
  waitpid(child_pid, &status, 0);
  std::string output(lseek(options.stdout_fd, 0, SEEK_END), '\0');
  if (status != 0 ||
      pread(options.stdout_fd, output.data(), output.size(), 0) != std::ssize(output)) {
    return AbortedError("{} failed", command[0]);
  }
  return output;
}

}  // namespace tessera::sys
