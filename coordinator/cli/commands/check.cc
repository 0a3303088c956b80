#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "common/base/deadline_timer.h"
#include "common/base/diagnostic.h"
#include "common/base/standard_streams.h"
#include "common/gml/frontend/disk_file_system.h"
#include "common/gml/frontend/program.h"
#include "common/system/exit_code.h"
#include "coordinator/cli/commands/check_report.h"
#include "coordinator/cli/commands/commands.h"
#include "coordinator/cli/options/common_options.h"
#include "coordinator/cli/options/scene_options.h"
#include "coordinator/job/evaluator.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/job/shader_validation.h"
#include "coordinator/output/filename_pattern.h"

namespace tessera::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  tessera check scenes/*.gml
  tessera check film.gml --frames 1-240
  tessera check --strict --json --time-limit 10 class/*/scene.gml > report.json)";

struct CheckOptions {
  std::vector<std::string> scenes;
  FrontEndOptions front_end;
  proto::JobOptions job;
  double time_limit_seconds = 0;
  bool strict = false;
  bool json = false;
};

// Prints the output of `print`, and each warning that is not in `printed_warnings` yet.
void PrintMessages(const gml::ProgramMessages& messages, std::set<std::string>& printed_warnings) {
  for (const auto& [is_warning, text] : messages) {
    if (!is_warning || printed_warnings.insert(text).second) PrintDiagnostic(text);
  }
}

// Appends a summary of each `render` call in one frame to `result.images`.
absl::Status EvaluateFrame(const gml::Program& program, const proto::JobOptions& options,
                           int64_t frame_number, const std::stop_token& stop_token,
                           std::set<std::string>& printed_warnings, SceneCheckResult& result) {
  job::Evaluator evaluator(program, options,
                           job::ComputeFrameTime(frame_number, job::GetFramesPerSecond(options)),
                           stop_token);
  while (!stop_token.stop_requested()) {
    const auto evaluated = evaluator.EvaluateNextRequest();
    PrintMessages(evaluator.TakeMessages(), printed_warnings);
    RETURN_IF_ERROR(evaluated.status());
    if (!evaluated->has_value()) break;
    const job::RenderRequest& request = **evaluated;
    if (const absl::Status name_status = output::ValidateOutputName(request.file_name);
        !name_status.ok()) {
      return AddLocation(name_status, request.call_location);
    }
    RETURN_IF_ERROR(job::ValidateShaders(request.scene->scene(), program, stop_token));
    result.images.push_back(SummarizeImage(request.file_name, request.scene->scene()));
    if (!options.frames().empty()) result.images.back().frame_number = frame_number;
  }
  return absl::OkStatus();
}

// Evaluates the frames of `result.file`, until one fails.
absl::Status EvaluateScene(const CheckOptions& options, const std::set<gml::FileId>& scene_ids,
                           const std::stop_token& stop_token, SceneCheckResult& result) {
  gml::DiskFileSystem file_system(result.file, options.front_end.include_directories, &scene_ids);
  gml::CompileOptions compile_options = job::GetCompileOptions(options.job);
  compile_options.contest_only = options.strict;
  ASSIGN_OR_RETURN(const auto program, gml::LoadProgram(result.file, options.front_end.defines,
                                                        file_system, {}, compile_options));
  ASSIGN_OR_RETURN(const job::FrameList frames, job::FrameList::Parse(options.job.frames()));
  std::set<std::string> printed_warnings;
  for (uint32_t index = 0; index < frames.size() && !stop_token.stop_requested(); ++index) {
    const absl::Status status =
        EvaluateFrame(*program, options.job, frames[index], stop_token, printed_warnings, result);
    if (status.ok()) continue;
    return options.job.frames().empty() ? status : AddContext(status, "frame {}", frames[index]);
  }
  return absl::OkStatus();
}

SceneCheckResult CheckScene(const std::string& scene, const CheckOptions& options,
                            const std::set<gml::FileId>& scene_ids) {
  const std::stop_source stop_source;
  const std::jthread deadline_timer =
      StartDeadlineTimer(options.time_limit_seconds, [&] { stop_source.request_stop(); });
  SceneCheckResult result = {GetMainFileName(scene)};
  result.status = EvaluateScene(options, scene_ids, stop_source.get_token(), result);
  if (stop_source.stop_requested()) result.status = MakeTimeLimitError(options.time_limit_seconds);
  return result;
}

// Prints the report, including each scene's error, and returns the exit status.
int CheckScenes(const CheckOptions& options) {
  std::set<gml::FileId> scene_ids;
  for (const std::string& scene : options.scenes) {
    if (const auto file_id = gml::GetFileId(GetMainFileName(scene))) scene_ids.insert(*file_id);
  }
  std::vector<SceneCheckResult> results;
  for (const std::string& scene : options.scenes) {
    results.push_back(CheckScene(scene, options, scene_ids));
    if (!options.json) PrintTextReport(results.back());
  }
  if (options.json) PrintJsonReport(results);
  return std::ranges::all_of(results, &absl::Status::ok, &SceneCheckResult::status)
             ? sys::kExitSuccess
             : sys::kExitFailure;
}

}  // namespace

void AddCheckCommand(CLI::App& app, CommandAction& action) {
  static CheckOptions options;
  CLI::App& command =
      *app.add_subcommand("check", "Evaluate scenes, and list what they would render");
  command.footer(kExamples);
  command.add_option("SCENE", options.scenes, "GML files or models; - is standard input")
      ->type_name("")
      ->required();
  command.add_flag("--strict", options.strict, "Allow contest GML only");
  command.add_flag("--json", options.json, "Print the report, including errors, as JSON");
  AddFrameOptions(command, options.job);
  AddSceneOverrideOptions(command, options.job);
  AddFrontEndOptions(command, options.front_end);
  AddLimitFactorOption(command, options.job);
  AddTimeLimitOption(command, options.time_limit_seconds,
                     "Fail a scene whose evaluation takes longer");
  command.callback([&] { action = [] { return CheckScenes(options); }; });
}

}  // namespace tessera::cli
