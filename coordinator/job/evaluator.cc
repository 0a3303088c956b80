#include "coordinator/job/evaluator.h"

#include "common/base/renderer_revision.h"
#include "common/base/sha256.h"
#include "common/image/render_settings.h"
#include "common/scene/cryptomatte_names.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/job/render_call.h"

namespace tessera::job {

std::string ComputeImageDigest(const HashedScene& scene, const image::ImageHeader& header,
                               uint32_t renderer_revision) {
  return ComputeSha256(fmt::format("{} revision={} fps={} {}", scene.digest(), renderer_revision,
                                   header.frames_per_second.value_or(0),
                                   image::SerializeForDigest(header.layout.settings())));
}

absl::Status ReadFrameFiles(const gml::Program& program, const proto::JobOptions& options) {
  ASSIGN_OR_RETURN(const FrameList frames, FrameList::Parse(options.frames()));
  for (const gml::FileReference& reference : program.file_references) {
    for (uint32_t index = 0; index < (reference.DependsOnFrame() ? frames.size() : 1); ++index) {
      RETURN_IF_ERROR(gml::LocateFileError(
          program.file_loader->ResolveNames(reference, frames[index]), reference, program));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFirstFrame(const gml::Program& program, const proto::JobOptions& options,
                             std::stop_token stop_token) {
  ASSIGN_OR_RETURN(const FrameList frames, FrameList::Parse(options.frames()));
  Evaluator evaluator(program, options, ComputeFrameTime(frames[0], GetFramesPerSecond(options)),
                      std::move(stop_token));
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<RenderRequest> request, evaluator.EvaluateNextRequest());
    if (!request) return absl::OkStatus();
  }
}

absl::StatusOr<std::optional<RenderRequest>> Evaluator::EvaluateNextRequest() {
  ASSIGN_OR_RETURN(const auto stop_reason, RunToNextRenderCall(interpreter_, program_, &messages_));
  if (stop_reason == gml::Interpreter::StopReason::kFinished) {
    RETURN_IF_ERROR(shutter_evaluator_.CheckCallCount(render_call_count_));
    return std::nullopt;
  }
  ++render_call_count_;
  absl::StatusOr<RenderRequest> request = MakeRenderRequest();
  if (request.ok()) return *std::move(request);
  // A runtime error in a shutter step has its own location.
  if (GetLocation(request.status())) return request.status();
  return MakeRenderCallError(interpreter_, program_, request.status());
}

// An infinite loop would take minutes to reach the limit if each of its images were rendered. So
// at call kLookaheadCallCount, a second interpreter counts the calls within a budget of steps.
bool Evaluator::ExceedsRenderCallLimit() const {
  constexpr size_t kLookaheadCallCount = 100;
  const size_t max_call_count = program_.limits.max_render_calls();
  if (render_call_count_ != kLookaheadCallCount) return render_call_count_ > max_call_count;
  gml::Interpreter lookahead(program_.functions, stop_token_, program_.limits);
  lookahead.SetFrameTime(interpreter_.frame_time());
  lookahead.SetFileValues(interpreter_.file_values());
  size_t call_count = 0;
  for (int64_t remaining_steps = program_.limits.program_budget().max_steps / 4;
       remaining_steps > 0; remaining_steps -= lookahead.step_count()) {
    if (lookahead.RunProgram() != gml::Interpreter::StopReason::kRender) return false;
    if (++call_count > max_call_count) return true;
  }
  return false;
}

absl::StatusOr<RenderRequest> Evaluator::MakeRenderRequest() {
  if (ExceedsRenderCallLimit()) {
    return ResourceExhaustedError(
        "the program exceeds the limit of {} images; if this is not an infinite loop, {}",
        program_.limits.max_render_calls(), gml::kLimitFactorHint);
  }
  ASSIGN_OR_RETURN(RenderCall call, BuildRenderCall(interpreter_, program_, options_));
  RETURN_IF_ERROR(shutter_evaluator_.AddMotionBlur(render_call_count_ - 1, call));
  auto& [file_name, scene, settings] = call;
  const scene::RenderOptions render_options = scene.options;

  RETURN_IF_ERROR(image::ValidateSettings(settings, render_options.width, render_options.height));
  image::ImageHeader header = {
      .layout = image::PixelLayout(static_cast<int>(render_options.width),
                                   static_cast<int>(render_options.height), settings),
      .camera_from_world = scene.camera.camera_from_world,
      .fov_degrees = scene.camera.fov_degrees,
      .max_depth = static_cast<int>(render_options.max_depth),
      .orthographic_height = scene.camera.orthographic_height};
  if (image::IsPassStored(settings, proto::CRYPTOMATTE))
    header.cryptomatte_names = scene::ListCryptomatteNames(scene);
  ASSIGN_OR_RETURN(auto hashed_scene, HashedScene::Create(std::move(scene)));
  if (settings.format() == proto::EXR && !options_.frames().empty()) {
    header.frames_per_second = GetFramesPerSecond(options_);
  }
  header.digest = ComputeImageDigest(*hashed_scene, header, kRendererRevision);
  return RenderRequest{std::move(file_name), GetRenderCallLocation(interpreter_, program_),
                       std::move(hashed_scene), std::move(header), program_.limits};
}

}  // namespace tessera::job
