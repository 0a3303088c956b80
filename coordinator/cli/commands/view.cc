#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "common/base/escape.h"
#include "common/base/standard_streams.h"
#include "common/rpc/worker_options.h"
#include "common/system/secure_random.h"
#include "common/system/signals.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/options/scene_options.h"
#include "coordinator/web/open_browser.h"
#include "coordinator/web/viewer/routes.h"

namespace tessera::cli {
namespace {

struct ViewOptions {
  SceneOptions scene;
  rpc::WorkerOptions worker;
  std::string http_address = "127.0.0.1:0";
  bool no_open = false;
};

absl::Status ServeViewer(const ViewOptions& options) {
  sys::BlockTerminationSignals();
  const SceneOptions& scene = options.scene;
  ASSIGN_OR_RETURN(
      web::Routes routes,
      web::MakeViewerRoutes({GetMainFileName(scene.scene_path), scene.front_end.defines,
                             scene.front_end.include_directories, scene.job.settings().gamma(),
                             GetCompileOptions(scene.job)},
                            scene.job, options.worker));
  const std::string token = web::GenerateAccessToken();
  web::RouteTable route_table = {
      .is_token_valid =
          [token](std::string_view other) { return web::AreTokensEqual(token, other); },
      .invalid_token_help = "Open the URL that `tessera view` printed.",
      .authenticated_routes = std::move(routes)};
  ASSIGN_OR_RETURN(const auto server,
                   web::HttpServer::Start(options.http_address, std::move(route_table)));
  const std::string url = web::MakePageUrl(server->origin(), token);
  PrintResultLine(url);
  // Without its URL the viewer is unreachable. RunMain reports the failed write.
  if (!GetStandardOutputStatus().ok()) return absl::OkStatus();
  std::error_code error;
  const std::filesystem::path redirect_path =
      std::filesystem::temp_directory_path(error) /
      fmt::format("tessera-{}.html", sys::GenerateRandomHex(8));
  if (!options.no_open && web::HasDesktopSession()) {
    if (const absl::Status status = web::OpenBrowser(url, redirect_path); !status.ok()) {
      PrintDiagnostic("tessera: warning: " + EscapeControlCharacters(GetMessage(status)));
    }
  }
  PrintDiagnostic("tessera: serving the viewer; press Ctrl-C to stop");
  sys::WaitForTerminationSignal();
  std::filesystem::remove(redirect_path, error);
  return absl::OkStatus();
}

std::string ValidateWatchableFile(const std::string& scene) {
  std::error_code error;
  if (std::filesystem::is_regular_file(scene, error)) return "";
  return error ? fmt::format("cannot read {}: {}", scene, error.message())
               : scene + " is not a regular file, so it cannot be watched for changes";
}

}  // namespace

void AddViewCommand(CLI::App& app, CommandAction& action) {
  static ViewOptions options;
  CLI::App& command = AddCommand(app, "view", "View a scene in a browser, and reload it on changes",
                                 "view scene.gml --size 960x540");
  AddSceneOptions(command, options.scene);
  for (const char* unused_option :
       {"-o", "--format", "--tile", "--region", "--aov", "--compression", "--float", "--plain",
        "--priority", "--denoise", "--transparent", "--shutter-steps", "--shutter"}) {
    command.remove_option(command.get_option(unused_option));
  }
  command.get_option("SCENE")
      ->description("A GML file or a model")
      ->required()
      ->check(ValidateWatchableFile);
  command.get_option("--frames")->description("The range of the frame slider (default: 0-239)");
  command.get_option("--fps")->description("Frames per second, for `time` (default: 24)");
  command.get_option("--samples")
      ->description("Final samples per pixel (default: 16, or the path-traced scene's)");
  command.add_option("--threads", options.worker.thread_count, "Thread count (default: all cores)")
      ->check(MakeRangeValidator(1, rpc::kMaxWorkerThreads))
      ->type_name("N");
  command
      .add_option("--http", options.http_address,
                  "Address to listen on (default: a free loopback port)")
      ->check(ValidateAddress)
      ->type_name("HOST:PORT");
  command.add_flag("--no-open", options.no_open, "Print the URL without opening a browser");
  command.callback(
      [&action] { action = [] { return ReportCommandStatus(ServeViewer(options)); }; });
}

}  // namespace tessera::cli
