#include "coordinator/job/render_call.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <ranges>
#include <utility>
#include <variant>
#include <vector>

#include "common/gml/model_scene.h"
#include "common/gml/scene_builder.h"
#include "common/image/render_settings.h"
#include "common/scene/solid_ids.h"

namespace tessera::job {
namespace {

using StopReason = gml::Interpreter::StopReason;

absl::StatusOr<std::vector<gml::FileValue>> LoadFileValues(const gml::Program& program,
                                                           gml::FrameTime frame_time,
                                                           gml::ProgramMessages* messages) {
  std::vector<gml::FileValue> values;
  for (const gml::FileReference& reference : program.file_references) {
    ASSIGN_OR_RETURN(const auto file, gml::LoadFile(program, reference, frame_time.frame));
    gml::FileValue& value = values.emplace_back();
    value.source_offset = reference.source_offset;
    if (const auto* const model = std::get_if<gml::FileLoader::Model>(&file.contents)) {
      value.contents = (*model)->Pose(frame_time.time);
      if (messages != nullptr) gml::AddModelWarnings(**model, *messages);
    } else if (const auto* const column = std::get_if<gml::FileValue::Column>(&file.contents)) {
      value.contents = *column;
    } else {
      value.contents = std::get<gml::FileValue::Texture>(file.contents);
    }
  }
  return values;
}

// Returns the bits of the solid operand of the call at which `interpreter` is paused, if it is.
std::optional<int64_t> GetRenderedSolidBits(const gml::Interpreter& interpreter) {
  if (!interpreter.is_paused()) return std::nullopt;
  const auto top_down = std::views::reverse(interpreter.stack());
  return std::ranges::find(top_down, gml::ValueType::kSolid, &gml::Value::type)->bits();
}

// The command line validates these too, but a job can come from any client.
absl::Status ValidateOverrides(const proto::SceneOverrides& overrides) {
  const bool is_valid = proto::SceneOverrides::Integrator_IsValid(overrides.integrator()) &&
                        std::isfinite(overrides.environment_rotation_degrees()) &&
                        std::isfinite(overrides.environment_strength()) &&
                        overrides.environment_strength() >= 0 && overrides.shutter() >= 0 &&
                        overrides.shutter() <= 1 &&
                        overrides.shutter_step_count() <= scene::kMaxShutterSteps;
  return is_valid ? absl::OkStatus()
                  : InvalidArgumentError("the job's integrator, environment or shutter is invalid");
}

absl::Status ApplyEnvironmentOverrides(const gml::Program& program,
                                       const proto::SceneOverrides& overrides,
                                       const proto::Gamma& gamma, scene::Scene& scene) {
  if (overrides.has_environment_file()) scene.environment.reset();
  if (program.environment_texture != nullptr) {
    scene.environment = {program.environment_texture->GetVariant(gamma)};
    scene.background_shader.reset();
  }
  const bool has_rotation = overrides.has_environment_rotation_degrees();
  if (!scene.environment && (has_rotation || overrides.has_environment_strength())) {
    return InvalidArgumentError(
        "--environment-{} needs an environment, but this scene has none; add --environment FILE",
        has_rotation ? "rotation" : "strength");
  }
  if (has_rotation) scene.environment->rotation_degrees = overrides.environment_rotation_degrees();
  if (overrides.has_environment_strength()) {
    scene.environment->strength = overrides.environment_strength();
  }
  return absl::OkStatus();
}

// Returns the sample count for a job with no --samples. `scene_sample_count` is the operand of the
// scene's `pathtracer`.
uint32_t GetDefaultSampleCount(const scene::Scene& scene, std::optional<int64_t> scene_sample_count,
                               const proto::SceneOverrides& overrides) {
  constexpr uint32_t kLensSampleCount = 16;
  if (scene.integrator == scene::IntegratorType::kPath) {
    return std::min<int64_t>(scene_sample_count.value_or(gml::kDefaultPathSampleCount),
                             std::numeric_limits<int32_t>::max());
  }
  return std::max(scene.camera.lens_radius > 0 ? kLensSampleCount : 1,
                  GetMaxShutterStepCount(overrides));
}

}  // namespace

absl::StatusOr<StopReason> RunToNextRenderCall(gml::Interpreter& interpreter,
                                               const gml::Program& program,
                                               gml::ProgramMessages* messages) {
  const gml::FrameTime frame_time = interpreter.frame_time();
  if (!interpreter.is_paused()) {
    ASSIGN_OR_RETURN(auto file_values, LoadFileValues(program, frame_time, messages));
    interpreter.SetFileValues(std::move(file_values));
  }
  if (messages != nullptr) {
    interpreter.SetPrintHandler([&](const gml::Value& value, gml::SourceOffset source_offset) {
      gml::AddPrintedValue(value, source_offset, frame_time.frame, program, *messages);
    });
  }
  const std::optional<int64_t> rendered_solid_bits = GetRenderedSolidBits(interpreter);
  const StopReason reason = interpreter.RunProgram();
  interpreter.SetPrintHandler(nullptr);
  if (reason == StopReason::kFailed) return gml::ToStatus(interpreter.last_error(), program);
  if (reason == StopReason::kFinished && messages != nullptr) {
    // A loop that extends a solid and renders it often leaves it on the stack.
    std::vector<gml::Value> unused(interpreter.stack().begin(), interpreter.stack().end());
    std::erase_if(unused,
                  [&](const gml::Value& value) { return value.bits() == rendered_solid_bits; });
    gml::AddUnusedValueWarnings(unused, program, *messages);
  }
  return reason;
}

absl::Status ApplyViewOverrides(const gml::Program& program, const proto::JobOptions& options,
                                scene::Scene& scene) {
  if (options.has_width()) scene.options.width = options.width();
  if (options.has_height()) scene.options.height = options.height();
  if (options.has_max_depth()) scene.options.max_depth = options.max_depth();
  if (options.has_fov_degrees()) scene.camera.fov_degrees = options.fov_degrees();
  const proto::SceneOverrides& overrides = options.scene_overrides();
  if (!program.model_image_name.empty()) {
    return gml::CompleteModelScene(program,
                                   {overrides.camera_name(), options.has_width(),
                                    options.has_fov_degrees(), !overrides.has_environment_file()},
                                   scene);
  }
  if (overrides.camera_name().empty()) return absl::OkStatus();
  return InvalidArgumentError("--camera needs a glTF file as the scene, but this scene is GML");
}

absl::StatusOr<RenderCall> BuildRenderCall(const gml::Interpreter& interpreter,
                                           const gml::Program& program,
                                           const proto::JobOptions& options) {
  const proto::SceneOverrides& overrides = options.scene_overrides();
  RETURN_IF_ERROR(ValidateOverrides(overrides));
  const std::optional<int64_t> scene_sample_count = gml::FindPathTracerSampleCount(interpreter);
  const bool is_path_traced =
      overrides.integrator() == proto::SceneOverrides::INTEGRATOR_UNSPECIFIED
          ? scene_sample_count.has_value()
          : overrides.integrator() == proto::SceneOverrides::PATH;
  std::string file_name(program.symbols[gml::GetOutputName(interpreter)]);
  const auto resolve_settings = [&](const proto::RenderSettings& settings) {
    return image::ResolveSettings(settings, file_name, is_path_traced,
                                  interpreter.frame_time().frame);
  };

  proto::RenderSettings settings = options.settings();
  // A model's colors are linear, so they need a gamma under either integrator.
  if (!program.model_image_name.empty() &&
      settings.gamma().curve_case() == proto::Gamma::CURVE_NOT_SET) {
    settings.mutable_gamma()->set_srgb(true);
  }
  const proto::Gamma gamma = resolve_settings(settings).gamma();
  ASSIGN_OR_RETURN(scene::Scene scene, gml::BuildRenderScene(interpreter, program, gamma));
  scene.integrator =
      is_path_traced ? scene::IntegratorType::kPath : scene::IntegratorType::kWhitted;
  RETURN_IF_ERROR(ApplyViewOverrides(program, options, scene));
  RETURN_IF_ERROR(ApplyEnvironmentOverrides(program, overrides, gamma, scene));
  RETURN_IF_ERROR(scene::CheckLimits(scene));

  if (settings.sample_count() == 0) {
    settings.set_sample_count(GetDefaultSampleCount(scene, scene_sample_count, overrides));
  }
  settings = resolve_settings(settings);
  scene.needs_uv = image::IsPassEnabled(settings, proto::UV);
  if (image::IsPassEnabled(settings, proto::ID)) scene.id_offsets = scene::ComputeIdOffsets(scene);
  return RenderCall{std::move(file_name), std::move(scene), std::move(settings)};
}

SourceLocation GetRenderCallLocation(const gml::Interpreter& interpreter,
                                     const gml::Program& program) {
  return program.source_manager.GetLocation(interpreter.GetUserOffset());
}

absl::Status MakeRenderCallError(const gml::Interpreter& interpreter, const gml::Program& program,
                                 const absl::Status& cause) {
  if (!program.model_image_name.empty()) {
    return AddContext(cause, "{}", program.file_references.front().spelling);
  }
  const absl::Status runtime_error =
      gml::ToStatus(interpreter.MakeRuntimeError(GetMessage(cause)), program);
  absl::Status error(cause.code(), runtime_error.message());
  // The payloads are the source location and the notes.
  runtime_error.ForEachPayload([&](absl::string_view type_url, const absl::Cord& payload) {
    error.SetPayload(type_url, payload);
  });
  return error;
}

}  // namespace tessera::job
