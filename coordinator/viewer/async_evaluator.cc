#include "coordinator/viewer/async_evaluator.h"

#include <map>
#include <utility>

#include "common/gml/scene_builder.h"
#include "common/image/render_settings.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/job/render_call.h"

namespace tessera::viewer {
namespace {

// The Whitted integrator's, where the command line gives none.
constexpr int kDefaultSampleCount = 16;
constexpr int kPreviewDepth = 3;

// As job::BuildRenderCall, for the `preview` call at which `interpreter` is stopped.
absl::StatusOr<job::RenderCall> BuildPreviewCall(const gml::Interpreter& interpreter,
                                                 const gml::Program& program,
                                                 const proto::JobOptions& options) {
  const bool is_path_traced = options.scene_overrides().integrator() == proto::SceneOverrides::PATH;
  const proto::RenderSettings settings = image::ResolveSettings(
      options.settings(), "", is_path_traced, interpreter.frame_time().frame);
  ASSIGN_OR_RETURN(scene::Scene scene,
                   gml::BuildPreviewScene(interpreter, program, settings.gamma()));
  if (is_path_traced) scene.integrator = scene::IntegratorType::kPath;
  scene.options.max_depth = kPreviewDepth;
  RETURN_IF_ERROR(job::ApplyViewOverrides(program, options, scene));
  RETURN_IF_ERROR(scene::CheckLimits(scene));
  return job::RenderCall{"", std::move(scene), settings};
}

}  // namespace

AsyncEvaluator::AsyncEvaluator(std::shared_ptr<const gml::Program> program,
                               proto::JobOptions options, int64_t frame_number, size_t call_index)
    : program_(std::move(program)),
      options_(std::move(options)),
      thread_([this, frame_number, call_index](const std::stop_token& stop) {
        const absl::Status status = RunProgram(frame_number, call_index, stop);
        const std::scoped_lock lock(mutex_);
        call_list_.status = stop.stop_requested() ? MakeSupersededError() : status;
        is_finished_ = true;
        if (callback_) callback_(call_list_);
        state_changed_.notify_all();
      }) {}

absl::StatusOr<EvaluatedScene> AsyncEvaluator::WaitForScene(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!state_changed_.wait(lock, stop,
                           [&] { return evaluated_scene_.scene != nullptr || is_finished_; })) {
    return MakeSupersededError();
  }
  if (evaluated_scene_.scene != nullptr) return evaluated_scene_;
  RETURN_IF_ERROR(call_list_.status);
  if (call_list_.calls.empty()) {
    return NotFoundError("the program calls neither `render` nor `preview`");
  }
  return NotFoundError("the program has only {} `render` or `preview` calls",
                       call_list_.calls.size());
}

void AsyncEvaluator::OnCallListReady(std::function<void(const RenderCallList&)> callback) {
  const std::scoped_lock lock(mutex_);
  if (is_finished_) return callback(call_list_);
  if (callback_) callback_({.status = MakeSupersededError()});
  callback_ = std::move(callback);
}

absl::Status AsyncEvaluator::RunProgram(int64_t frame_number, size_t call_index,
                                        const std::stop_token& stop) {
  using enum gml::Interpreter::StopReason;
  gml::Interpreter interpreter(program_->functions, stop, program_->limits);
  interpreter.SetFrameTime(job::ComputeFrameTime(frame_number, job::GetFramesPerSecond(options_)));
  interpreter.EnablePreviewPauses();
  // Keyed by the hash of a call's output name and source line.
  std::map<size_t, int> occurrence_counts;
  for (size_t index = 0; index < kMaxListedCalls; ++index) {
    ASSIGN_OR_RETURN(const auto stop_reason,
                     job::RunToNextRenderCall(interpreter, *program_, &call_list_.messages));
    if (stop_reason == kFinished) break;
    const bool is_preview = stop_reason == kPreview;
    const SourceLocation location = job::GetRenderCallLocation(interpreter, *program_);
    const std::string name(is_preview ? "" : program_->symbols[gml::GetOutputName(interpreter)]);
    const size_t hash = std::hash<std::string>()(name + '\n' + location.excerpt);
    call_list_.calls.push_back({index,
                                is_preview ? "preview at " + location.FormatPosition() : name, name,
                                fmt::format("{:x}-{}", hash, occurrence_counts[hash]++)});
    if (index != call_index) continue;
    if (const absl::Status status = CaptureScene(interpreter, is_preview); !status.ok()) {
      return job::MakeRenderCallError(interpreter, *program_, status);
    }
  }
  return absl::OkStatus();
}

absl::Status AsyncEvaluator::CaptureScene(const gml::Interpreter& interpreter, bool is_preview) {
  const auto build_call = is_preview ? BuildPreviewCall : job::BuildRenderCall;
  ASSIGN_OR_RETURN(job::RenderCall call, build_call(interpreter, *program_, options_));
  const bool uses_scene_sample_count = call.settings.path_traced() && !is_preview;
  const int sample_count = options_.settings().sample_count() > 0 || uses_scene_sample_count
                               ? image::GetSampleCount(call.settings)
                               : kDefaultSampleCount;
  const std::scoped_lock lock(mutex_);
  evaluated_scene_ = {.program = program_,
                      .scene = std::make_shared<const scene::Scene>(std::move(call.scene)),
                      .call = call_list_.calls.back(),
                      .is_preview = is_preview,
                      .gamma = call.settings.gamma(),
                      .sample_count = sample_count};
  state_changed_.notify_all();
  return absl::OkStatus();
}

}  // namespace tessera::viewer
