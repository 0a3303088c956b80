// Opens a page in the user's browser.
#pragma once

#include <filesystem>
#include <string>

#include "common/base/status.h"

namespace tessera::web {

bool HasDesktopSession();

// Writes a private HTML file at `redirect_path` that redirects to `url`, and runs xdg-open on that
// file, because other users can read a command line. Does not wait for the browser.
absl::Status OpenBrowser(const std::string& url, const std::filesystem::path& redirect_path);

}  // namespace tessera::web
