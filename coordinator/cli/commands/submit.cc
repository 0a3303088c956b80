#include <cstdint>
#include <string>

#include "common/base/standard_streams.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/options/scene_options.h"
#include "coordinator/client/asset_upload.h"
#include "coordinator/client/coordinator_client.h"
#include "coordinator/output/filename_pattern.h"

namespace tessera::cli {
namespace {

struct SubmitOptions {
  SceneOptions scene;
  double time_limit_seconds = 0;
  std::string join_file_path;
};

absl::Status SubmitScene(const proto::JoinFile& join_file, const SceneOptions& options) {
  ASSIGN_OR_RETURN(const proto::Job job, BundleJob(options, /*checks_first_frame=*/true));
  ASSIGN_OR_RETURN(const auto upload, client::AssetUpload::Start(join_file, job.bundle()));
  ASSIGN_OR_RETURN(const uint32_t job_id, client::SubmitJob(join_file, job));
  PrintResultLine(std::to_string(job_id));
  if (!GetStandardOutputStatus().ok()) {
    PrintDiagnostic(fmt::format("tessera: submitted job {}", job_id));
  }
  return absl::OkStatus();
}

}  // namespace

void AddSubmitCommand(CLI::App& app, CommandAction& action) {
  static SubmitOptions options;
  CLI::App& command = AddCommand(app, "submit", "Submit a job to a cluster, and print its ID",
                                 "submit film.gml --frames 1-2000 -o 'film.####.exr' --samples 16");
  AddSceneOptions(command, options.scene);
  AddJobNameOption(command, options.scene.job_name);
  AddTimeLimitOption(command, options.time_limit_seconds,
                     "Fail the job after this much running time");
  SetClientAction(command, action, options.join_file_path, [](const proto::JoinFile& join_file) {
    return SubmitScene(join_file, options.scene);
  });
  command.callback([] {
    options.scene.job.set_time_limit_seconds(options.time_limit_seconds);
    ValidateSceneOptions(options.scene);
    const std::string& pattern = options.scene.job.output_pattern();
    if (pattern.empty() || output::ValidateOutputName(pattern).ok()) return;
    throw CLI::ValidationError(
        "-o", "a job's file names must stay within the directory of `tessera wait --out-dir`");
  });
}

}  // namespace tessera::cli
