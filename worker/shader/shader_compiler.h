// Compiles a scene's shaders in three steps:
//
//   closure_group.h       groups the closures, and represents each group by one symbolic closure
//   partial_evaluator.h   evaluates that closure into a ShaderIr
//   register_allocator.h  lowers the ShaderIr to a ShaderProgram
//
// Most shaders do not depend on their arguments, and become constants.
// device/cpu/shader_interpreter.h runs the others.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "common/scene/scene.h"
#include "worker/kernel/kernel_scene.h"
#include "worker/shader/program_cache.h"

namespace tessera::shader {

struct InterpreterFallback {
  uint32_t shader_index;
  std::string_view reason;
};

struct ShaderTable {
  std::vector<kernel::ShaderBinding> bindings;  // indexed by shader
  std::vector<std::shared_ptr<const ShaderProgram>> programs;
  std::vector<OutputMagnitudes> output_magnitudes;  // indexed as `programs`
  // One entry for each closure group that can need the GML interpreter without failing.
  std::vector<InterpreterFallback> fallbacks;
};

ShaderTable CompileShaders(const scene::Scene& scene, ShaderProgramCache& cache);

}  // namespace tessera::shader
