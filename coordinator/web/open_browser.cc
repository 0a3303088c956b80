#include "coordinator/web/open_browser.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "common/system/atomic_file.h"
#include "common/system/environment.h"
#include "common/system/subprocess.h"

namespace tessera::web {
namespace {

bool HasEnvironmentVariable(const char* name) { return !sys::GetEnvironmentVariable(name).empty(); }

absl::Status SpawnXdgOpen(const std::string& path) {
  const int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
  const absl::Cleanup close_null_fd = [null_fd] { close(null_fd); };
  return sys::SpawnProcess({"xdg-open", path}, {.stdin_fd = null_fd,
                                                .stdout_fd = null_fd,
                                                .new_session = true,
                                                .outlives_parent = true})
      .status();
}

}  // namespace

bool HasDesktopSession() {
  return HasEnvironmentVariable("DISPLAY") || HasEnvironmentVariable("WAYLAND_DISPLAY");
}

absl::Status OpenBrowser(const std::string& url, const std::filesystem::path& redirect_path) {
  const std::string html = fmt::format(R"(<meta http-equiv="refresh" content="0;url={}">)",
                                       absl::StrReplaceAll(url, {{"\"", "%22"}}));
  RETURN_IF_ERROR(sys::AtomicFile::WriteContents(redirect_path, html, 0600));
  return SpawnXdgOpen(redirect_path);
}

}  // namespace tessera::web
