#include "coordinator/cli/scene_input.h"

#include <stop_token>
#include <thread>

#include "common/base/deadline_timer.h"
#include "common/gml/frontend/disk_file_system.h"
#include "common/gml/frontend/program.h"
#include "coordinator/job/source_bundle.h"

namespace tessera::cli {
namespace {

// A frame that takes longer is left to the coordinator, so that `submit` returns promptly.
constexpr double kFirstFrameTimeoutSeconds = 3;

absl::Status CheckFirstFrameWithTimeout(const gml::Program& program,
                                        const proto::JobOptions& options) {
  const std::stop_source timeout;
  const std::jthread timer =
      StartDeadlineTimer(kFirstFrameTimeoutSeconds, [&] { timeout.request_stop(); });
  const absl::Status status = job::CheckFirstFrame(program, options, timeout.get_token());
  return timeout.stop_requested() ? absl::OkStatus() : status;
}

}  // namespace

std::string GetMainFileName(const std::string& scene_path) {
  return scene_path == "-" ? gml::kStdinFileName : scene_path;
}

absl::StatusOr<proto::Job> BundleJob(const SceneOptions& options, bool checks_first_frame) {
  proto::Job job;
  *job.mutable_options() = options.job;
  job.set_priority(options.priority);
  job.set_name(options.job_name);
  proto::SourceBundle& bundle = *job.mutable_bundle();
  bundle.set_main_file(GetMainFileName(options.scene_path));
  for (const std::string& define : options.front_end.defines) bundle.add_defines(define);
  gml::DiskFileSystem file_system(bundle.main_file(), options.front_end.include_directories);
  job::RecordingFileSystem recorder(file_system, bundle);
  gml::CompileOptions compile_options = GetCompileOptions(options.job);
  compile_options.defers_files = !checks_first_frame;
  ASSIGN_OR_RETURN(const auto program,
                   gml::LoadProgram(bundle.main_file(), options.front_end.defines, recorder,
                                    options.job.settings().gamma(), compile_options));
  RETURN_IF_ERROR(job::ReadFrameFiles(*program, options.job));
  if (checks_first_frame) RETURN_IF_ERROR(CheckFirstFrameWithTimeout(*program, options.job));
  RETURN_IF_ERROR(recorder.RecordUnreadFiles());
  return job;
}

}  // namespace tessera::cli
