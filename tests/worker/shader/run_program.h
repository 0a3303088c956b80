// Runs a shader program with each SIMD instruction set that this CPU supports.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/gml/vm/interpreter.h"
#include "worker/shader/shader_compiler.h"

namespace tessera::test {

// The outputs at each point, or nullopt where the program falls back to the GML interpreter.
using ShaderResults = std::vector<std::optional<Array<float, kernel::kMaxShaderOutputs>>>;

// `points` has at most 48 elements, whose u and v must be representable as floats. The program gets
// v as w, and (v, u) as the surface coordinates.
using ProgramRunner = ShaderResults(const shader::ShaderProgram& program, int32_t closure_index,
                                    std::span<const gml::ShaderArguments> points);

}  // namespace tessera::test

// clang-format off
namespace tessera::test::N_AVX3 { [[gnu::weak]] ProgramRunner RunProgramForTest; }
namespace tessera::test::N_AVX2 { [[gnu::weak]] ProgramRunner RunProgramForTest; }
namespace tessera::test::N_SSE4 { [[gnu::weak]] ProgramRunner RunProgramForTest; }
namespace tessera::test::N_NEON { [[gnu::weak]] ProgramRunner RunProgramForTest; }
// clang-format on

namespace tessera::test {

inline ProgramRunner* GetProgramRunner(std::string_view isa_name) {
  if (isa_name == "avx512") return N_AVX3::RunProgramForTest;
  if (isa_name == "avx2") return N_AVX2::RunProgramForTest;
  return isa_name == "sse4" ? N_SSE4::RunProgramForTest : N_NEON::RunProgramForTest;
}

}  // namespace tessera::test
