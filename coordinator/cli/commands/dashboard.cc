#include <fmt/format.h>

#include <filesystem>
#include <string>
#include <system_error>

#include "common/base/escape.h"
#include "common/base/standard_streams.h"
#include "common/rpc/address.h"
#include "common/rpc/join_file.h"
#include "common/system/environment.h"
#include "common/system/hostname.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/client/coordinator_client.h"
#include "coordinator/web/open_browser.h"

namespace tessera::cli {
namespace {

struct DashboardOptions {
  std::string join_file_path;
  bool no_open = false;
};

bool IsLoopbackHost(const std::string& host) {
  return host.starts_with("127.") || host == "[::1]" || host == "localhost";
}

// Returns the HOST:PORT of http://HOST:PORT/PATH.
std::string GetAuthority(const std::string& url) {
  const std::string suffix = url.substr(url.find("//") + 2);
  return suffix.substr(0, suffix.find('/'));
}

absl::Status OpenDashboard(const proto::JoinFile& join_file, const DashboardOptions& options) {
  const std::string path = rpc::ResolveJoinFilePath(options.join_file_path, rpc::Role::kClient);
  std::error_code error;
  proto::DashboardRequest request;
  request.set_join_file_path(path == "-" ? path : std::filesystem::absolute(path, error).string());
  ASSIGN_OR_RETURN(const std::string url, client::GetDashboardUrl(join_file, request));
  PrintResultLine(url);

  const std::string http_address = GetAuthority(url);
  const std::string coordinator_host = rpc::GetHost(join_file.address());
  const bool is_remote =
      !IsLoopbackHost(coordinator_host) && coordinator_host != sys::GetHostName();
  // Opening such a URL here would send its token to any local process that listens on the port.
  if (is_remote && IsLoopbackHost(rpc::GetHost(http_address))) {
    PrintDiagnostic(EscapeControlCharacters(fmt::format(
        "tessera: the dashboard listens on the loopback interface of {0}; from another host, first "
        "run: ssh -N -L {1}:{1} {0}",
        coordinator_host, http_address)));
    return absl::OkStatus();
  }
  if (options.no_open || !web::HasDesktopSession()) return absl::OkStatus();
  // The browser reads the file after this process has exited, so the file remains.
  return web::OpenBrowser(url, sys::GetDefaultStateDirectory() / "dashboard.html");
}

}  // namespace

void AddDashboardCommand(CLI::App& app, CommandAction& action) {
  static DashboardOptions options;
  CLI::App& command = AddCommand(app, "dashboard", "Print your dashboard's URL, and open it",
                                 "dashboard --join alice.json");
  command.add_flag("--no-open", options.no_open, "Print the URL without opening a browser");
  SetClientAction(command, action, options.join_file_path, [](const proto::JoinFile& join_file) {
    return OpenDashboard(join_file, options);
  });
}

}  // namespace tessera::cli
