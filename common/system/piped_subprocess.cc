#include "common/system/piped_subprocess.h"

#include <absl/time/clock.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <utility>

#include "common/base/stopwatch.h"
#include "common/system/subprocess.h"

namespace tessera::sys {

absl::StatusOr<std::unique_ptr<PipedSubprocess>> PipedSubprocess::Start(
    const std::vector<std::string>& command) {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    return SystemError("cannot run {}", command[0]);
  }
  const absl::StatusOr<pid_t> child_pid = SpawnProcess(command, {.stdin_fd = sockets[1],
                                                                 .stdout_fd = sockets[1],
                                                                 .stderr_fd = sockets[1],
                                                                 .new_session = true});
  close(sockets[1]);
  if (child_pid.ok())
    return std::unique_ptr<PipedSubprocess>(new PipedSubprocess(*child_pid, sockets[0]));
  close(sockets[0]);
  return child_pid.status();
}

PipedSubprocess::~PipedSubprocess() {
  close(socket_);
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void PipedSubprocess::SetTimeout(int seconds) const {
  const timeval timeout = {.tv_sec = seconds};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket_, SOL_SOCKET, option, &timeout, sizeof(timeout));
  }
}

// With a timeout set, send and recv fail with EINTR after Ctrl-Z and `fg`.
void PipedSubprocess::Send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent_bytes =
        TEMP_FAILURE_RETRY(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent_bytes < 0) return;
    bytes.remove_prefix(sent_bytes);
  }
}

std::optional<std::string> PipedSubprocess::ReadLine() {
  while (read_buffer_.find('\n') == std::string::npos) {
    std::array<char, 4096> buffer;
    const ssize_t size = TEMP_FAILURE_RETRY(recv(socket_, buffer.data(), buffer.size(), 0));
    if (size <= 0 && read_buffer_.empty()) return std::nullopt;
    if (size <= 0) return std::exchange(read_buffer_, {});
    read_buffer_.append(buffer.data(), size);
  }
  std::string line = read_buffer_.substr(0, read_buffer_.find('\n'));
  read_buffer_.erase(0, line.size() + 1);
  return line;
}

void PipedSubprocess::Shutdown() const { shutdown(socket_, SHUT_RDWR); }

// WNOWAIT leaves the child unreaped, so that its process group ID cannot be reused before the
// destructor kills the group.
std::optional<int> PipedSubprocess::WaitForExit(double seconds) const {
  for (const Stopwatch stopwatch; stopwatch.elapsed_seconds() < seconds;
       absl::SleepFor(absl::Milliseconds(2))) {
    siginfo_t child_info = {};
    waitid(P_PID, pid_, &child_info, WEXITED | WNOHANG | WNOWAIT);
    if (child_info.si_pid != 0) return child_info.si_status;
  }
  return std::nullopt;
}

}  // namespace tessera::sys
