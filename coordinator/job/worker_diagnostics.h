// A worker has no source text, so it refers to shaders and solids by index. These functions turn
// its reports into errors and warnings with source locations. All indices must be valid in `scene`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/gml/frontend/program.h"
#include "common/gml/vm/interpreter.h"
#include "coordinator/job/render_request.h"
#include "proto/worker.pb.h"

namespace tessera::job {

// Returns the failure that `result` reports, or OK if the batch was rendered.
absl::Status GetBatchStatus(const proto::BatchResult& result, const scene::Scene& scene,
                            const gml::Program& program);

// Returns the error of the shader invocation that has just failed on `interpreter`, with a note
// that gives its `arguments`.
absl::Status MakeShaderError(const gml::Interpreter& interpreter, uint32_t shader_index,
                             gml::ShaderArguments arguments, const scene::Scene& scene,
                             const gml::Program& program);

// Returns "file:line:column" for the shader's function.
std::string FormatShaderPosition(uint32_t shader_index, const scene::Scene& scene,
                                 const gml::Program& program);

// Returns a warning if `diagnostics` reports that the camera is inside a solid. `image_label` names
// the image in the message, as in `"out.ppm"` (with the quotes) or `the image`.
std::optional<std::string> FormatCameraInsideWarning(const proto::SceneDiagnostics& diagnostics,
                                                     const scene::Scene& scene,
                                                     const gml::Program& program,
                                                     std::string_view image_label);

}  // namespace tessera::job
