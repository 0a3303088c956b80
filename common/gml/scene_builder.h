// Builds a Scene from the operands of `render` or `preview`. The scene has no reference to the
// interpreter's heap, so the interpreter can resume.
#pragma once

#include <cstdint>
#include <optional>

#include "common/gml/frontend/program.h"
#include "common/gml/vm/interpreter.h"
#include "common/scene/scene.h"

namespace tessera::gml {

// Returns the file name operand. `interpreter` must have paused at `render`.
Symbol GetOutputName(const Interpreter& interpreter);

// Returns the operand of the `pathtracer` among the lights, if there is one. `interpreter` must
// have paused at `render`.
std::optional<int64_t> FindPathTracerSampleCount(const Interpreter& interpreter);

// `interpreter` must have paused at `render`. The scene's shaders decode 8- and 16-bit textures
// with `gamma`. The caller checks the scene's limits, since the command line can override its
// options.
absl::StatusOr<scene::Scene> BuildRenderScene(const Interpreter& interpreter,
                                              const Program& program, const proto::Gamma& gamma);

// As BuildRenderScene, for `preview`. The scene has no lights, no ambient color and a depth of 0.
absl::StatusOr<scene::Scene> BuildPreviewScene(const Interpreter& interpreter,
                                               const Program& program, const proto::Gamma& gamma);

}  // namespace tessera::gml
