// The commands that download a submitted job's images.

#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "common/base/deadline_timer.h"
#include "common/rpc/join_file.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/options/scene_options.h"
#include "coordinator/client/coordinator_client.h"
#include "coordinator/client/job_watcher.h"
#include "coordinator/client/termination.h"

namespace tessera::cli {
namespace {

struct DownloadOptions {
  uint32_t job_id = 0;
  std::string join_file_path;
  // Replaces the job's output pattern unless it is empty.
  std::string output_pattern;
  // Images that an earlier `wait` has downloaded are reused.
  client::OutputOptions output = {.resume = true};
  bool requires_denoising = false;
  // For `wait`. 0 disables it.
  double timeout_seconds = 0;
  // For `fetch`. Empty selects all frames.
  std::string frames;
};

// Calls `download` with a watcher that is set up for the job.
absl::Status DownloadJob(const proto::JoinFile& join_file, const DownloadOptions& options,
                         const std::function<absl::Status(client::JobWatcher&)>& download) {
  using PatternOrigin = output::OutputPathResolver::PatternOrigin;
  ASSIGN_OR_RETURN(const client::TimedJobInfo response,
                   client::GetJobInfo(join_file, options.job_id));
  const proto::JobInfo& info = response.info;
  if (options.requires_denoising && !info.options().settings().denoise()) {
    return FailedPreconditionError(
        "job {} has no albedo and normals to denoise with; submit it with --denoise",
        options.job_id);
  }
  const absl::Duration age = absl::Seconds(info.age_seconds());
  const output::SubmissionTime submission_time = {response.request_time - age,
                                                  response.response_time - age};

  proto::JobOptions job_options = info.options();
  const bool has_pattern = !options.output_pattern.empty();
  if (has_pattern) job_options.set_output_pattern(options.output_pattern);
  ASSIGN_OR_RETURN(const auto watcher,
                   client::JobWatcher::Create(
                       options.output, job_options,
                       has_pattern ? PatternOrigin::kCommandLine : PatternOrigin::kCoordinator));
  watcher->output_writer().SetSubmissionTime(submission_time);
  output::InputFiles input_files;
  input_files.AddPath(rpc::ResolveJoinFilePath(options.join_file_path, rpc::Role::kClient));
  for (const proto::JobInfo::InputFile& file : info.input_files()) {
    input_files.AddDigest(file.size_bytes(), file.digest());
  }
  RETURN_IF_ERROR(watcher->output_writer().SetInputFiles(std::move(input_files)));
  return download(*watcher);
}

absl::Status WaitForJob(const proto::JoinFile& join_file, const DownloadOptions& options) {
  const std::stop_source interrupt = client::InstallSignalHandler();
  std::jthread timer = StartDeadlineTimer(options.timeout_seconds, [&] {
    client::AbortProcess(DeadlineExceededError("stopped waiting for job {} after {} s",
                                               options.job_id, options.timeout_seconds),
                         interrupt, sys::kExitTimeout);
  });
  return DownloadJob(join_file, options, [&](client::JobWatcher& watcher) {
    proto::Subscription subscription;
    subscription.set_submitted_job_id(options.job_id);
    RETURN_IF_ERROR(watcher.WatchWithReconnect(join_file, subscription, /*was_connected=*/true));
    timer = {};  // The job has ended, so the video is not cut short.
    return watcher.FinishJob();
  });
}

// Returns the indices of the job's frames that --frames omits.
absl::StatusOr<job::IntervalSet> GetExcludedFrames(const job::FrameList& job_frames,
                                                   const DownloadOptions& options) {
  job::IntervalSet indices;
  if (options.frames.empty()) return indices;
  ASSIGN_OR_RETURN(const job::FrameList selected_frames, job::FrameList::Parse(options.frames));
  for (uint32_t index = 0; index < job_frames.size(); ++index) {
    if (!selected_frames.Contains(job_frames[index])) indices.Insert(index);
  }
  if (indices.size() < job_frames.size()) return indices;
  return NotFoundError("job {} has none of the frames {}", options.job_id, options.frames);
}

absl::Status FetchJob(const proto::JoinFile& join_file, const DownloadOptions& options) {
  client::InstallSignalHandler();
  return DownloadJob(join_file, options, [&](client::JobWatcher& watcher) -> absl::Status {
    ASSIGN_OR_RETURN(const job::IntervalSet excluded_frames,
                     GetExcludedFrames(watcher.frames(), options));
    return watcher.FetchSnapshot(join_file, options.job_id, excluded_frames);
  });
}

void AddDownloadOptions(CLI::App& command, DownloadOptions& options) {
  AddJobIdArgument(command, options.job_id);
  command.add_option("-o", options.output_pattern, "Replace the job's output names")
      ->check(ValidateOutputPattern)
      ->type_name("NAME");
  AddOutputOptions(command, options.output);
  command.add_flag("--denoise", options.requires_denoising,
                   "Fail unless the job was submitted with --denoise");
  command.add_flag("--overwrite", options.output.overwrite,
                   "Also replace images that are newer than the job");
}

}  // namespace

void AddDownloadCommands(CLI::App& app, CommandAction& action) {
  static DownloadOptions options;
  CLI::App& wait = AddCommand(app, "wait", "Download a job's images as they finish",
                              "wait 1 --out-dir frames --video film.mp4");
  AddDownloadOptions(wait, options);
  wait.add_option("--timeout", options.timeout_seconds,
                  "Exit with status 4 after this time; the job continues")
      ->check(MakeRangeValidator(0.001, 1e8))
      ->type_name("SECONDS");
  SetClientAction(wait, action, options.join_file_path,
                  [](const proto::JoinFile& join_file) { return WaitForJob(join_file, options); });

  CLI::App& fetch = AddCommand(app, "fetch", "Download the images that a job has finished so far",
                               "fetch 1 --frames 1-10 --out-dir frames");
  AddDownloadOptions(fetch, options);
  fetch.remove_option(fetch.get_option("--video"));
  fetch.add_option("--frames", options.frames, "Frames to download, as in 7, 1-100 or 1,5,9")
      ->check([](const std::string& text) {
        return text.empty() ? "expected a range, as in 1-100"
                            : GetMessage(job::FrameList::Parse(text).status());
      })
      ->type_name("RANGE");
  SetClientAction(fetch, action, options.join_file_path,
                  [](const proto::JoinFile& join_file) { return FetchJob(join_file, options); });
}

}  // namespace tessera::cli
