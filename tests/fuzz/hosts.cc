// Fuzzes the host file parser.

#include <absl/strings/ascii.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "coordinator/launch/ssh/host_file.h"
#include "tests/fuzz/target.h"

namespace tessera::fuzz {
namespace {

using launch::Host;

absl::StatusOr<std::vector<Host>> ParseHosts(const std::string& text) {
  static const int descriptor = memfd_create("hosts", MFD_CLOEXEC);
  TESSERA_CHECK(ftruncate(descriptor, 0) == 0 &&
                pwrite(descriptor, text.data(), text.size(), 0) == std::ssize(text));
  return launch::ReadHostFile(fmt::format("/proc/self/fd/{}", descriptor));
}

// Returns whether `name` is safe: neither an option for ssh, nor shell syntax.
bool IsSafeName(const std::string& name) {
  return !name.starts_with('-') && std::ranges::all_of(name, [](char character) {
    return absl::ascii_isalnum(character) ||
           std::ranges::count(std::string_view("._-@:%"), character);
  });
}

void FuzzHostFile(const std::string& text) {
  const absl::StatusOr<std::vector<Host>> hosts = ParseHosts(text);
  if (!hosts.ok()) return CheckErrorMessage(GetMessage(hosts.status()));
  std::string labels;
  for (const Host& host : *hosts) {
    TESSERA_CHECK(!host.name.empty() && IsSafeName(host.name) && IsSafeName(host.user));
    TESSERA_CHECK(host.port >= 0 && host.port <= UINT16_MAX && host.thread_count >= 0);
    labels += host.FormatLabel() + "\n";
  }
  TESSERA_CHECK(
      std::ranges::equal(ParseHosts(labels).value(), *hosts, [](const Host& a, const Host& b) {
        return a.user == b.user && a.name == b.name && a.port == b.port;
      }));
}

}  // namespace
}  // namespace tessera::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tessera::fuzz::FuzzHostFile(tessera::fuzz::AsString(data, size));
  return 0;
}
