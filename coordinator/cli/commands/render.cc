#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "common/base/deadline_timer.h"
#include "common/cli/desktop_options.h"
#include "common/cli/option_choices.h"
#include "common/gml/frontend/disk_file_system.h"
#include "common/gml/frontend/program.h"
#include "common/rpc/join_file.h"
#include "common/rpc/worker_options.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/options/scene_options.h"
#include "coordinator/client/job_watcher.h"
#include "coordinator/client/termination.h"
#include "coordinator/dispatch/in_process_worker.h"
#include "coordinator/execution/job_runner.h"
#include "coordinator/launch/local_cluster.h"
#include "coordinator/launch/ssh/ssh_cluster.h"

namespace tessera::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  tessera render scene.gml
  tessera render scene.gml -o poster.exr --size 7680x4320 --samples 16 --aov depth,normal
  tessera render scene.gml -D RADIUS=2.0 --out-dir images --format png
  tessera render film.gml --frames 1-240 -o 'film.####.png' --resume --video film.mp4
  tessera render film.gml --frames 1-240 --hosts lab.txt
  tessera render scene.gml --local-workers 2
  cpp scene.gml | tessera render)";

struct RenderCommandOptions {
  SceneOptions scene;
  client::OutputOptions output;
  rpc::WorkerOptions worker;
  // In wall-clock time, unlike a submitted job's limit. 0 disables it.
  double time_limit_seconds = 0;
  int local_worker_count = 0;
  std::string join_file_path;
  std::string host_file;
  // For the coordinator that --hosts starts.
  std::string listen_address = "[::]:0";
  std::string advertised_host;
};

// Collects the files that the front end resolves or reads, until TakeInputFiles is called.
class InputTrackingFileSystem : public gml::FileSystem {
 public:
  explicit InputTrackingFileSystem(gml::FileSystem& file_system) : file_system_(file_system) {}

  absl::StatusOr<std::string> ResolveInclude(const std::string& includer,
                                             const std::string& spelling) override {
    absl::StatusOr<std::string> name = file_system_.ResolveInclude(includer, spelling);
    if (name.ok() && input_files_) input_files_->AddPath(*name);
    return name;
  }
  absl::StatusOr<std::string> ReadContents(const std::string& name) override {
    absl::StatusOr<std::string> contents = file_system_.ReadContents(name);
    if (contents.ok() && input_files_) input_files_->AddSceneFile(name, *contents);
    return contents;
  }

  output::InputFiles TakeInputFiles() { return *std::exchange(input_files_, std::nullopt); }

 private:
  gml::FileSystem& file_system_;
  std::optional<output::InputFiles> input_files_ = output::InputFiles();
};

// Runs the job on the workers of `dispatcher`. It calls `check_workers` on each progress event, and
// stops with its error, which means that no worker can join any more.
using JobFunction = std::function<absl::Status(dispatch::Dispatcher& dispatcher,
                                               const std::function<absl::Status()>& check_workers)>;

absl::Status RunOnInProcessWorker(const RenderCommandOptions& options, const JobFunction& run_job) {
  dispatch::Dispatcher dispatcher;
  ASSIGN_OR_RETURN(const auto worker,
                   dispatch::InProcessWorker::Create(dispatcher, options.worker));
  return run_job(dispatcher, absl::OkStatus);
}

absl::Status RunOnLocalWorkers(const RenderCommandOptions& options, const JobFunction& run_job) {
  ASSIGN_OR_RETURN(const auto cluster,
                   launch::LocalCluster::Start(options.local_worker_count, options.worker));
  return run_job(cluster->dispatcher(), [&] { return cluster->CheckWorkersAlive(); });
}

absl::Status RunOnHosts(const RenderCommandOptions& options, const JobFunction& run_job,
                        client::JobWatcher& watcher, const std::stop_token& interrupt) {
  ASSIGN_OR_RETURN(auto hosts, launch::ReadHostFile(options.host_file));
  ASSIGN_OR_RETURN(const auto cluster,
                   launch::SshCluster::Start(std::move(hosts), options.listen_address,
                                             options.advertised_host, options.worker));
  launch::HostTaskPool& task_pool = cluster->task_pool();
  const auto print_host_messages = [&] {
    while (const std::optional<launch::HostStatusMessage> message =
               task_pool.PopStatusMessage(absl::ZeroDuration())) {
      if (!message->is_success || !options.output.quiet)
        watcher.reporter().PrintMessage(message->text);
    }
    return task_pool.CheckAnySucceeded();
  };
  absl::Status status;
  {
    const std::stop_callback on_interrupt(interrupt, [&] { task_pool.StopAll(); });
    status = run_job(cluster->dispatcher(), print_host_messages);
  }
  task_pool.StopAll();
  print_host_messages().IgnoreError();
  return status;
}

// Evaluates the scene in this process, wherever the workers are.
absl::Status RenderInProcess(const RenderCommandOptions& options, client::JobWatcher& watcher,
                             const std::stop_token& interrupt) {
  const SceneOptions& scene = options.scene;
  gml::DiskFileSystem disk_file_system(GetMainFileName(scene.scene_path),
                                       scene.front_end.include_directories);
  InputTrackingFileSystem file_system(disk_file_system);
  ASSIGN_OR_RETURN(
      const auto program,
      gml::LoadProgram(GetMainFileName(scene.scene_path), scene.front_end.defines, file_system,
                       scene.job.settings().gamma(), GetCompileOptions(scene.job)));
  RETURN_IF_ERROR(job::ReadFrameFiles(*program, scene.job));
  output::InputFiles input_files = file_system.TakeInputFiles();
  input_files.AddPath(options.host_file);
  RETURN_IF_ERROR(watcher.output_writer().SetInputFiles(std::move(input_files)));

  const JobFunction run_job = [&](dispatch::Dispatcher& dispatcher, const auto& check_workers) {
    absl::Status status;
    execution::RunJob({*program, scene.job}, dispatcher, dispatcher.AddJob(),
                      [&](const proto::JobEvent& event) {
                        if (event.has_progress()) status.Update(check_workers());
                        return status.ok() ? watcher.HandleEvent(event) : job::EventAction::kStop;
                      });
    return status;
  };
  if (!options.host_file.empty()) return RunOnHosts(options, run_job, watcher, interrupt);
  return options.local_worker_count > 0 ? RunOnLocalWorkers(options, run_job)
                                        : RunOnInProcessWorker(options, run_job);
}

absl::Status RenderOnCoordinator(const RenderCommandOptions& options, client::JobWatcher& watcher) {
  proto::Subscription subscription;
  ASSIGN_OR_RETURN(*subscription.mutable_attached_job(),
                   BundleJob(options.scene, /*checks_first_frame=*/false));
  output::InputFiles input_files;
  for (const proto::SourceBundle::File& file : subscription.attached_job().bundle().files()) {
    input_files.AddSceneFile(file.name(), file.contents());
  }
  input_files.AddPath(options.join_file_path);
  RETURN_IF_ERROR(watcher.output_writer().SetInputFiles(std::move(input_files)));
  ASSIGN_OR_RETURN(const proto::JoinFile join_file,
                   rpc::LoadJoinFile(options.join_file_path, rpc::Role::kClient));
  return watcher.WatchWithReconnect(join_file, std::move(subscription), /*was_connected=*/false);
}

absl::Status RenderScene(const RenderCommandOptions& options) {
  const std::stop_source interrupt = client::InstallSignalHandler();
  const std::jthread timer = StartDeadlineTimer(options.time_limit_seconds, [&] {
    client::AbortProcess(MakeTimeLimitError(options.time_limit_seconds), interrupt);
  });
  ASSIGN_OR_RETURN(
      const auto watcher,
      client::JobWatcher::Create(options.output, options.scene.job,
                                 output::OutputPathResolver::PatternOrigin::kCommandLine));
  RETURN_IF_ERROR(options.join_file_path.empty()
                      ? RenderInProcess(options, *watcher, interrupt.get_token())
                      : RenderOnCoordinator(options, *watcher));
  return watcher->FinishJob();
}

}  // namespace

void AddRenderCommand(CLI::App& app, CommandAction& action) {
  static RenderCommandOptions options;
  CLI::App& command = *app.add_subcommand("render", "Render a scene, and wait for its images");
  command.footer(kExamples);
  AddSceneOptions(command, options.scene);
  AddOutputOptions(command, options.output);
  command.add_flag("--resume", options.output.resume, "Skip images that are already up to date");
  AddTimeLimitOption(command, options.time_limit_seconds, "Fail after this much wall-clock time");
  CLI::Option* const threads = command
                                   .add_option("--threads", options.worker.thread_count,
                                               "Threads per worker (default: all cores)")
                                   ->check(MakeRangeValidator(1, rpc::kMaxWorkerThreads))
                                   ->type_name("N");
  CLI::Option* const simd = cli_support::SetChoices(
      command
          .add_option("--simd", options.worker.simd_isa,
                      "Instruction set: " + cli_support::FormatChoices(rpc::kSimdIsaNames))
          ->type_name("ISA"),
      rpc::kSimdIsaNames);
  CLI::Option* const local_workers =
      command
          .add_option("--local-workers", options.local_worker_count,
                      "Render with N local worker processes, over gRPC")
          ->check(MakeRangeValidator(1, 256))
          ->type_name("N");
  CLI::Option* const hosts =
      command
          .add_option("--hosts", options.host_file, "Render on the hosts in this file, over ssh")
          ->type_name("FILE")
          ->excludes(local_workers);
  command
      .add_option("--listen", options.listen_address,
                  "Address to listen on with --hosts (default: any free port)")
      ->check(ValidateAddress)
      ->type_name("HOST:PORT")
      ->needs(hosts);
  AddAdvertiseOption(command, options.advertised_host, "the ssh client's address")->needs(hosts);
  for (CLI::Option* const option :
       cli_support::AddDesktopOptions(command, options.worker.when_idle, options.worker.hours))
    option->needs(hosts);
  CLI::Option* const join =
      command
          .add_option("--join", options.join_file_path, "Render on the cluster of this join file")
          ->type_name("FILE")
          ->excludes(threads, simd, local_workers, hosts);
  AddJobNameOption(command, options.scene.job_name)->needs(join);
  command.add_flag("--stats", options.output.print_statistics,
                   "Print ray counts and the time of each stage");
  command.callback([&] {
    ValidateSceneOptions(options.scene);
    action = [] { return ReportCommandStatus(RenderScene(options)); };
  });
}

}  // namespace tessera::cli
