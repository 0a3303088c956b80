// tessera-worker: renders tiles for a coordinator.

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "common/base/log.h"
#include "common/base/standard_streams.h"
#include "common/base/version.h"
#include "common/cli/desktop_options.h"
#include "common/cli/man_page.h"
#include "common/cli/option_choices.h"
#include "common/cli/parse.h"
#include "common/cli/shell_completion.h"
#include "common/rpc/join_file.h"
#include "common/rpc/peer_timeout.h"
#include "common/rpc/startup_report.h"
#include "common/rpc/worker_options.h"
#include "common/system/environment.h"
#include "common/system/executable_paths.h"
#include "common/system/exit_code.h"
#include "common/system/hostname.h"
#include "common/system/malloc_tuning.h"
#include "common/system/resources/cpu_count.h"
#include "common/system/resources/cpu_priority.h"
#include "common/system/signals.h"
#include "worker/runtime/availability_monitor.h"
#include "worker/runtime/coordinator_client.h"

namespace tessera {
namespace {

constexpr const char* kExamples = R"(Examples:
  tessera-worker                          on the machine that runs `tessera serve`
  tessera-worker --join worker.json       on another machine, with a copy of that file
  tessera-worker --join worker.json --threads 4 --name node7
  tessera-worker --join worker.json --when-idle --hours 18-8)";

constexpr int kDefaultNiceness = 10;

cli_support::ManPageTexts GetManPageTexts() {
  constexpr const char* kDescription =
      R"(Connects to a coordinator, and renders the batches of tiles that it assigns. The worker
accepts no inbound connections, and receives scenes, meshes and textures from the coordinator, so it
needs no shared file system. It must be the same version as the coordinator.

The worker reconnects whenever the connection is lost. On SIGTERM or SIGINT, the coordinator
requeues its in-flight batches, and it exits with status 0.)";
  return {{"tessera-worker",
           {kDescription,
            {{"~/.local/state/tessera/worker.json", "The default join file."},
             {"~/.cache/tessera/assets", "The default cache of meshes and textures."},
             {"/etc/tessera/worker.json", "The join file of the system service."},
             {"/etc/tessera/worker.env", "The options of the system service."}}}}};
}

struct Options {
  std::string join_file_path;
  std::string name = sys::GetHostName();
  int niceness = kDefaultNiceness;
  std::filesystem::path cache_directory = sys::GetDefaultCacheDirectory() / "assets";
  uint32_t cache_mebibytes = 4096;
  int idle_seconds = 0;
  bool quiet = false;
  // For launchers: print a startup report, and exit if the first connection fails. Is cleared when
  // the report has been printed.
  bool confirm = false;
  // For launchers: exit instead of reconnecting.
  bool once = false;
  rpc::WorkerOptions worker;
};

[[noreturn]] void ShutDown(const std::stop_source& stop) {
  stop.request_stop();
  // If the coordinator does not respond, closing the connection also requeues the batches.
  absl::SleepFor(absl::Milliseconds(500));
  _exit(sys::kExitSuccess);
}

// Skips static destructors, because other threads may still be running.
[[noreturn]] void ExitWithStatus(const Options& options, const absl::Status& status) {
  if (options.confirm && !status.ok()) PrintResultLine(rpc::FormatStartupReport(status));
  _exit(sys::ReportStatus("tessera-worker", status));
}

void LowerPriority(const Options& options) {
  sys::RaiseNiceness(options.niceness);
  // The autogroup of a terminal's session also contains the user's other programs. A launcher's ssh
  // session contains only the worker.
  if (options.niceness == 0 || (getsid(0) != getpid() && !options.once)) return;
  // An autogroup at the default niceness would still get a tenth of a contended core.
  sys::SetAutogroupNiceness(options.niceness < kDefaultNiceness ? options.niceness
                                                                : sys::kMaxNiceness);
}

runtime::ConnectionDelegate MakeConnectionDelegate(Options& options) {
  return {.poll_availability =
              [monitor = runtime::AvailabilityMonitor(options.worker)]() mutable {
                return monitor.PollAvailability();
              },
          .on_connected =
              [&options] {
                if (!std::exchange(options.confirm, false)) return;
                PrintResultLine(rpc::FormatStartupReport(absl::OkStatus()));
                // The launcher reads standard output until end of file.
                TESSERA_CHECK(std::freopen("/dev/null", "w", stdout) != nullptr);
              },
          .on_disconnected =
              [&options](const absl::Status& status) {
                if (options.confirm || options.once) ExitWithStatus(options, status);
              }};
}

absl::Status RunWorker(Options& options) {
  RETURN_IF_ERROR(rpc::ReadPeerTimeoutSetting().status());
  sys::BlockTerminationSignals();
  if (options.worker.thread_count == 0) options.worker.thread_count = sys::CountUsableCores();
  sys::SetMaxMallocArenas(options.worker.thread_count);
  LogToStandardError(options.quiet);
  LowerPriority(options);
  const std::stop_source stop;
  std::thread([stop] {
    sys::WaitForTerminationSignal();
    ShutDown(stop);
  }).detach();

  ASSIGN_OR_RETURN(const proto::JoinFile join_file,
                   rpc::LoadJoinFile(options.join_file_path, rpc::Role::kWorker));
  if (options.idle_seconds > 0) {
    std::thread([stop, join_file, seconds = options.idle_seconds] {
      runtime::WaitForEmptyQueue(join_file, seconds);
      spdlog::info("exiting, because no job has been running for {} s", seconds);
      ShutDown(stop);
    }).detach();
  }
  options.worker.compress_strips = true;
  runtime::AssetCache asset_cache(
      {options.cache_directory, uint64_t{options.cache_mebibytes} << 20});
  return runtime::RunWorkerLoop(join_file, options.name,
                                std::bind_front(runtime::Worker::Create, options.worker),
                                asset_cache, stop.get_token(), MakeConnectionDelegate(options));
}

int RunCommandLine(int argc, char** argv) {
  sys::SetProcessName("tessera-worker");
  sys::SetMmapThreshold();
  Options options;
  CLI::App app("Render tiles for a Tessera coordinator", "tessera-worker");
  app.footer(kExamples);
  app.set_version_flag("--version", "tessera-worker " + GetVersion());
  app.add_option("--join", options.join_file_path,
                 "Join file (default: $TESSERA_JOIN, else worker.json in the state directory)")
      ->type_name("FILE");
  app.add_option("--name", options.name, "Name in `tessera workers` (default: the host name)")
      ->type_name("NAME")
      ->check([](const std::string& name) {
        const bool is_valid = name.size() <= 255 && std::ranges::all_of(name, absl::ascii_isprint);
        return is_valid ? "" : "expected at most 255 characters of printable ASCII";
      });
  app.add_option("--threads", options.worker.thread_count,
                 "Thread count (default: all usable cores)")
      ->check(CLI::Range(1, rpc::kMaxWorkerThreads).description(""))
      ->type_name("N");
  app.add_option("--nice", options.niceness, "Scheduling niceness, from 0 to 19 (default: 10)")
      ->check(CLI::Range(0, sys::kMaxNiceness).description(""))
      ->type_name("N");
  cli_support::SetChoices(
      app.add_option("--simd", options.worker.simd_isa,
                     "Instruction set: " + cli_support::FormatChoices(rpc::kSimdIsaNames))
          ->type_name("ISA"),
      rpc::kSimdIsaNames);
  cli_support::AddDesktopOptions(app, options.worker.when_idle, options.worker.hours);
  app.add_option("--cache-dir", options.cache_directory,
                 "Cache of meshes and textures (default: $XDG_CACHE_HOME/tessera/assets)")
      ->type_name("DIR");
  app.add_option("--cache-size", options.cache_mebibytes,
                 "Size limit of that cache in MiB; 0 disables it (default: 4096)")
      ->check(CLI::Range(0, 1 << 30).description(""))
      ->type_name("MIB");
  app.add_option("--exit-when-idle", options.idle_seconds,
                 "Exit after this time with no running job")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->type_name("SECONDS");
  app.add_flag("--quiet", options.quiet, "Log errors only");
  app.add_flag("--confirm", options.confirm)->group("");
  app.add_flag("--once", options.once)->group("");
  if (cli_support::PrintCompletions(app, argc, argv) ||
      cli_support::WriteManPages(app, GetManPageTexts, argc, argv)) {
    return sys::kExitSuccess;
  }
  if (const auto exit_status = cli_support::ParseCommandLine(app, argc, argv)) return *exit_status;
  ExitWithStatus(options, RunWorker(options));
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) {
  return tessera::sys::RunMain("tessera-worker", tessera::RunCommandLine, argc, argv);
}
