#include "common/base/standard_streams.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <initializer_list>
#include <string>

#include "common/base/escape.h"

namespace tessera {
namespace {

// The errno of the first failed write to standard output, or 0.
std::atomic<int> standard_output_error = 0;

// Returns false, with errno set, if a write fails.
bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written_count = write(descriptor, bytes.data(), bytes.size());
    if (written_count >= 0) {
      bytes.remove_prefix(written_count);
    } else if (errno == EAGAIN) {  // Another process made the shared descriptor non-blocking.
      pollfd request = {.fd = descriptor, .events = POLLOUT, .revents = 0};
      poll(&request, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

// Runs before the static initializers of default priority. One of gRPC's opens an eventfd, and does
// not close it if it is descriptor 0.
[[gnu::constructor(101)]] void ReserveClosedDescriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) >= 0) continue;
    // open returns the lowest free descriptor. The access mode is the opposite of the stream's, so
    // I/O still fails with EBADF, as on a closed descriptor.
    TESSERA_CHECK(open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) ==
                  descriptor);
  }
}

}  // namespace

void IgnoreWriteSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void PrintResultLine(std::string_view line) { PrintMultilineResult(EscapeControlCharacters(line)); }

void PrintMultilineResult(std::string_view text) {
  const std::string escaped = EscapeMultilineText(text) + '\n';
  if (standard_output_error == 0 && !WriteAll(STDOUT_FILENO, escaped)) {
    standard_output_error = errno;
  }
}

absl::Status GetStandardOutputStatus() {
  if (standard_output_error == 0) return absl::OkStatus();
  errno = standard_output_error;
  return SystemError("cannot write to standard output");
}

void PrintDiagnostic(std::string_view text) {
  WriteAll(STDERR_FILENO, EscapeMultilineText(text) + '\n');
}

}  // namespace tessera
