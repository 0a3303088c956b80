#include "coordinator/job/worker_diagnostics.h"

#include <vector>

#include "common/base/diagnostic.h"
#include "common/base/escape.h"

namespace tessera::job {
namespace {

const gml::Function& GetFunction(uint32_t shader_index, const scene::Scene& scene) {
  return scene.shaders.functions[scene.shaders[shader_index].closure.object().tag()];
}

std::string FormatInvocation(gml::ShaderKind kind, gml::ShaderArguments arguments) {
  const auto [face, u, v, w, surface_u, surface_v] = arguments;
  if (kind == gml::ShaderKind::kSurface) {
    return fmt::format("surface function, with face {}, u {:.7g} and v {:.7g}", face, u, v);
  }
  const std::string text =
      fmt::format("function, with the point ({:.7g}, {:.7g}, {:.7g})", u, v, w);
  return kind == gml::ShaderKind::kMaterial
             ? fmt::format("{}, u {:.7g} and v {:.7g}", text, surface_u, surface_v)
             : text;
}

}  // namespace

absl::Status GetBatchStatus(const proto::BatchResult& result, const scene::Scene& scene,
                            const gml::Program& program) {
  if (!result.error().empty()) {
    return InternalError("a worker failed: {}", EscapeControlCharacters(result.error()));
  }
  if (result.has_out_of_memory()) {
    return ResourceExhaustedError(
        "the scene needs up to {} MB of memory, and no worker has that much free (one has {} MB)",
        result.out_of_memory().required_bytes() / 1'000'000,
        result.out_of_memory().usable_bytes() / 1'000'000);
  }
  if (!result.limit_error().empty()) {
    return ResourceExhaustedError("{}; {}", EscapeControlCharacters(result.limit_error()),
                                  gml::kLimitFactorHint);
  }
  if (!result.has_shader_failure()) return absl::OkStatus();

  const proto::ShaderFailure& failure = result.shader_failure();
  const gml::ShaderArguments arguments = {failure.face(), failure.u(),         failure.v(),
                                          failure.w(),    failure.surface_u(), failure.surface_v()};
  if (failure.shutter_step() >= GetShutterStepCount(scene) ||
      failure.shader_index() >= GetShutterStep(scene, failure.shutter_step()).shaders.size()) {
    return InternalError("a worker reported the failure of a surface function that does not exist");
  }
  const scene::Scene& step = GetShutterStep(scene, failure.shutter_step());
  gml::Interpreter interpreter(step.shaders.functions, {}, program.limits);
  if (interpreter.RunShader(step.shaders[failure.shader_index()], arguments)) {
    return InternalError(
        "a worker reported that the surface function at {} fails, but it succeeds on the "
        "coordinator",
        FormatShaderPosition(failure.shader_index(), step, program));
  }
  return MakeShaderError(interpreter, failure.shader_index(), arguments, step, program);
}

absl::Status MakeShaderError(const gml::Interpreter& interpreter, uint32_t shader_index,
                             gml::ShaderArguments arguments, const scene::Scene& scene,
                             const gml::Program& program) {
  const scene::ShaderSet::Closure& closure = scene.shaders.closures[shader_index];
  gml::RuntimeError error = interpreter.last_error();
  const auto is_in_library = [&](gml::SourceOffset source_offset) {
    return program.source_manager.FindFile(source_offset).is_library;
  };
  std::erase_if(error.call_stack, [&](const gml::RuntimeError::CallSite& call_site) {
    return is_in_library(call_site.source_offset);
  });
  if (is_in_library(error.source_offset)) error.source_offset = closure.use_offset;
  const gml::SourceOffset function_offset = GetFunction(shader_index, scene).source_offset;
  return AddNote(gml::ToStatus(error, program),
                 fmt::format("{}: note: in this {}",
                             program.source_manager.GetLocation(function_offset).FormatPosition(),
                             FormatInvocation(closure.kind, arguments)));
}

std::string FormatShaderPosition(uint32_t shader_index, const scene::Scene& scene,
                                 const gml::Program& program) {
  const gml::Function& function = GetFunction(shader_index, scene);
  return program.source_manager
      .GetLocation(function.is_library ? scene.shaders.closures[shader_index].use_offset
                                       : function.source_offset)
      .FormatPosition();
}

std::optional<std::string> FormatCameraInsideWarning(const proto::SceneDiagnostics& diagnostics,
                                                     const scene::Scene& scene,
                                                     const gml::Program& program,
                                                     std::string_view image_label) {
  if (!diagnostics.has_solid_containing_camera()) return std::nullopt;
  const scene::CsgNode& solid = scene.csg_nodes[diagnostics.solid_containing_camera()];
  return program.source_manager.GetLocation(solid.source_offset)
      .FormatDiagnostic(
          "warning", fmt::format("the camera is inside this solid, so {} is black", image_label));
}

}  // namespace tessera::job
