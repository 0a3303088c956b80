#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "common/base/log.h"
#include "common/rpc/address.h"
#include "common/rpc/join_file.h"
#include "common/system/environment.h"
#include "common/system/hostname.h"
#include "common/system/malloc_tuning.h"
#include "common/system/resources/available_memory.h"
#include "common/system/signals.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/options/unit_options.h"
#include "coordinator/service/coordinator_server.h"
#include "coordinator/store/state_directory.h"
#include "coordinator/store/state_host.h"
#include "coordinator/web/dashboard/routes.h"
#include "coordinator/web/metrics.h"

namespace tessera::cli {
namespace {

struct ServeOptions {
  std::string listen_address = "[::]:7420";
  std::string http_address = "127.0.0.1:7421";
  std::string advertised_host;
  std::filesystem::path state_directory;
  bool new_secrets = false;
  bool move_state = false;
  double max_limit_factor = 1;
  std::optional<double> memory_bytes;
  double quota_bytes = 50e9;
};

std::string GetAdvertisedHost(const ServeOptions& options) {
  if (!options.advertised_host.empty()) return options.advertised_host;
  const std::string host = rpc::GetHost(options.listen_address);
  return rpc::IsWildcardHost(host) ? sys::GetHostName() : host;
}

// Returns an absolute path, which is valid in any working directory.
std::string GetJoinFilePath(const ServeOptions& options, rpc::Role role) {
  std::error_code error;
  return std::filesystem::absolute(options.state_directory / rpc::GetJoinFileName(role), error);
}

absl::StatusOr<std::unique_ptr<web::HttpServer>> StartHttpServer(
    const ServeOptions& options, service::CoordinatorServer& coordinator,
    const std::shared_ptr<const web::DashboardSessions>& sessions) {
  web::RouteTable route_table =
      web::MakeDashboardRoutes(coordinator.dispatcher(), coordinator.job_manager(), sessions,
                               GetJoinFilePath(options, rpc::Role::kWorker));
  route_table.public_routes["GET /metrics"] =
      web::MakeMetricsHandler(coordinator.dispatcher(), coordinator.job_manager());
  return web::HttpServer::Start(options.http_address, std::move(route_table));
}

absl::Status RunCoordinator(ServeOptions options) {
  sys::BlockTerminationSignals();
  sys::SetMaxMallocArenas(1);
  LogToStandardError(false);
  if (options.state_directory.empty()) options.state_directory = sys::GetDefaultStateDirectory();
  const std::filesystem::path& directory = options.state_directory;
  RETURN_IF_ERROR(store::LockStateDirectory(directory));
  RETURN_IF_ERROR(store::ClaimStateDirectory(directory, options.move_state));
  ASSIGN_OR_RETURN(const proto::Identity identity,
                   store::LoadOrGenerateIdentity(directory, options.new_secrets));
  const execution::CoordinatorLimits limits = {
      .max_limits = gml::Limits(options.max_limit_factor),
      .memory_bytes = options.memory_bytes ? static_cast<uint64_t>(*options.memory_bytes)
                                           : sys::GetAvailableMemoryBytes() / 2,
      .default_quota_bytes = static_cast<uint64_t>(options.quota_bytes)};
  ASSIGN_OR_RETURN(
      const auto coordinator,
      service::CoordinatorServer::Start(options.listen_address, identity, directory, limits));
  const auto sessions = std::make_shared<web::DashboardSessions>();
  ASSIGN_OR_RETURN(const auto http_server, StartHttpServer(options, *coordinator, sessions));
  coordinator->SetDashboardUrlProvider(
      [sessions, origin = http_server->origin()](const job::User& user,
                                                 const proto::DashboardRequest& request) {
        return web::MakePageUrl(origin, sessions->OpenSession(user, request.join_file_path()));
      });
  const std::string administrator_token =
      sessions->OpenSession({}, GetJoinFilePath(options, rpc::Role::kClient));
  const std::string address =
      rpc::MakeAddress(GetAdvertisedHost(options), std::to_string(coordinator->port()));
  coordinator->SetAdvertisedAddress(address);
  RETURN_IF_ERROR(store::WriteCredentials(directory, identity, address));

  spdlog::info("dashboard at {}", web::MakePageUrl(http_server->origin(), administrator_token));
  spdlog::info("metrics at {}/metrics", http_server->origin());
  spdlog::info("serving at {}", address);
  spdlog::info("to add a worker:  tessera-worker --join {}",
               (directory / rpc::GetJoinFileName(rpc::Role::kWorker)).string());
  spdlog::info("to render:        tessera render SCENE --join {}",
               (directory / rpc::GetJoinFileName(rpc::Role::kClient)).string());
  sys::WaitForTerminationSignal();
  spdlog::info("stopping");
  return absl::OkStatus();
}

}  // namespace

void AddServeCommand(CLI::App& app, CommandAction& action) {
  static ServeOptions options;
  CLI::App& command = *app.add_subcommand("serve", "Run a coordinator, and write its join files");
  command.footer(
      "Examples:\n  tessera serve\n  tessera serve --listen 127.0.0.1:7420 --state ./state");
  command
      .add_option("--listen", options.listen_address,
                  "Address to listen on (default: port 7420 on all interfaces)")
      ->check(ValidateAddress)
      ->type_name("HOST:PORT");
  command
      .add_option("--http", options.http_address,
                  "Address for the dashboard and /metrics (default: " + options.http_address + ")")
      ->check(ValidateAddress)
      ->type_name("HOST:PORT");
  command
      .add_option("--advertise", options.advertised_host,
                  "Host to put in the join files (default: this machine's host name)")
      ->check(ValidateHost)
      ->type_name("HOST");
  command
      .add_option("--state", options.state_directory,
                  "State directory (default: $XDG_STATE_HOME/tessera)")
      ->type_name("DIR");
  command
      .add_option("--max-limit-factor", options.max_limit_factor,
                  "The highest --limit-factor that a job may have (default: 1)")
      ->check(MakeRangeValidator(1.0, gml::Limits::kMaxFactor))
      ->type_name("N");
  SetSizeUnits(command.add_option("--memory", options.memory_bytes,
                                  "Memory for all jobs (default: half of what is available)"));
  SetSizeUnits(command.add_option("--quota", options.quota_bytes,
                                  "Disk quota of each user who has no other (default: 50GB)"));
  command.add_flag("--move-state", options.move_state,
                   "Use a state directory that belongs to another host");
  command.add_flag("--new-secrets", options.new_secrets,
                   "Generate new secrets, which invalidates all existing join files");
  command.callback([&] { action = [] { return ReportCommandStatus(RunCoordinator(options)); }; });
}

}  // namespace tessera::cli
