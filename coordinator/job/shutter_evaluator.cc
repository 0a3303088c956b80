#include "coordinator/job/shutter_evaluator.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <string>

#include "common/image/render_settings.h"
#include "common/scene/serialization.h"
#include "coordinator/job/frame_list.h"

namespace tessera::job {
namespace {

// Returns 0 to `count` − 1 in bit-reversed order, rotated to start in the middle. Any prefix is
// spread over the range, so a pixel that stops sampling early still covers the shutter.
std::vector<size_t> OrderStrata(size_t count) {
  std::vector<size_t> strata = {0};
  for (size_t stride = std::bit_ceil(count) / 2; stride > 0; stride /= 2) {
    const size_t coarse_count = strata.size();
    for (size_t i = 0; i < coarse_count; ++i) strata.push_back(strata[i] + stride);
  }
  std::erase_if(strata, [&](size_t stratum) { return stratum >= count; });
  for (size_t& stratum : strata) stratum = (stratum + count / 2) % count;
  return strata;
}

absl::Status MakeMismatchError(std::string_view subject) {
  return InvalidArgumentError("with --shutter, {} must not depend on `time`; use `frame`", subject);
}

}  // namespace

void ShutterEvaluator::Step::Advance(const gml::Program& program) {
  const auto stop_reason = RunToNextRenderCall(*interpreter, program);
  status = stop_reason.status();
  if (stop_reason.ok() && *stop_reason == gml::Interpreter::StopReason::kRender) {
    ++started_call_count;
  } else {
    interpreter.reset();
  }
}

absl::Status ShutterEvaluator::AddMotionBlur(size_t call_index, RenderCall& call) {
  const size_t step_count = std::min<size_t>(GetMaxShutterStepCount(options_.scene_overrides()),
                                             image::GetSampleCount(call.settings));
  if (step_count == 1) return absl::OkStatus();
  if (step_count != steps_.size()) CreateSteps(step_count);

  std::map<std::string, std::shared_ptr<const scene::Scene>> scenes_by_digest;
  std::vector<std::shared_ptr<const scene::Scene>> scenes;
  size_t total_bytes = 0;
  for (Step& step : steps_) {
    ASSIGN_OR_RETURN(scene::Scene scene, EvaluateStep(call_index, call, step));
    ASSIGN_OR_RETURN(const auto scene_digest, scene::ComputeSceneDigest(scene));
    std::shared_ptr<const scene::Scene>& shared = scenes_by_digest[scene_digest.digest];
    if (shared == nullptr) {
      shared = std::make_shared<const scene::Scene>(std::move(scene));
      total_bytes += scene_digest.size_bytes;
    }
    if (total_bytes > std::numeric_limits<int>::max()) {
      return ResourceExhaustedError(
          "with {} shutter steps, the scene exceeds the limit of 2 GiB; lower --shutter-steps",
          step_count);
    }
    scenes.push_back(shared);
  }
  call.scene = *scenes.front();
  if (scenes_by_digest.size() > 1)
    call.scene.shutter_steps.assign(scenes.begin() + 1, scenes.end());
  return absl::OkStatus();
}

absl::Status ShutterEvaluator::CheckCallCount(size_t call_count) {
  for (Step& step : steps_) {
    RETURN_IF_ERROR(RunToCall(call_count, step));
    if (step.interpreter == nullptr) continue;
    return MakeRenderCallError(*step.interpreter, program_,
                               MakeMismatchError("the number of `render` calls"));
  }
  return absl::OkStatus();
}

void ShutterEvaluator::CreateSteps(size_t step_count) {
  const double open_seconds = options_.scene_overrides().shutter() / GetFramesPerSecond(options_);
  steps_.clear();
  for (const size_t stratum : OrderStrata(step_count)) {
    const double fraction = (static_cast<double>(stratum) + 0.5) / static_cast<double>(step_count);
    steps_.push_back(
        {frame_time_.time + fraction * open_seconds,
         std::make_unique<gml::Interpreter>(program_.functions, stop_token_, program_.limits)});
    steps_.back().interpreter->SetFrameTime({frame_time_.frame, steps_.back().time});
  }
}

// On success, `step` is paused at the call of `call_index`, or has ended before it.
absl::Status ShutterEvaluator::RunToCall(size_t call_index, Step& step) const {
  while (step.interpreter != nullptr && step.started_call_count <= call_index) {
    step.Advance(program_);
  }
  if (step.status.ok()) return absl::OkStatus();
  return AddNote(
      step.status,
      fmt::format("tessera: note: at time {:.6g}, while the shutter is open", step.time));
}

absl::StatusOr<scene::Scene> ShutterEvaluator::EvaluateStep(size_t call_index,
                                                            const RenderCall& expected,
                                                            Step& step) const {
  RETURN_IF_ERROR(RunToCall(call_index, step));
  if (step.interpreter == nullptr) return MakeMismatchError("the number of `render` calls");
  ASSIGN_OR_RETURN(RenderCall call, BuildRenderCall(*step.interpreter, program_, options_));
  if (call.file_name != expected.file_name || call.scene.options != expected.scene.options ||
      call.scene.integrator != expected.scene.integrator) {
    return MakeMismatchError("the name, size, depth and integrator of an image");
  }
  // After a program's last call, this frees the step's heap before the next step builds its own.
  step.Advance(program_);
  return std::move(call.scene);
}

}  // namespace tessera::job
