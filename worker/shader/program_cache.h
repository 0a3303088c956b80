// Caches compiled shaders, since most are the same in consecutive frames.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <string>
#include <string_view>

#include "worker/shader/closure_group.h"
#include "worker/shader/output_magnitudes.h"
#include "worker/shader/program.h"

namespace tessera::shader {

struct CompiledShader {
  ShaderProgram program;
  // Whether no output depends on the shading point.
  bool is_constant;
  // As in PartialEvaluationResult.
  std::string_view fallback_reason;
  OutputMagnitudes output_magnitudes;
};

// Thread-safe.
class ShaderProgramCache {
 public:
  // Returns the cached shader for `group`, or else the result of `compile`.
  std::shared_ptr<const CompiledShader> FindOrCompile(const ClosureGroup& group,
                                                      const scene::Scene& scene,
                                                      absl::FunctionRef<CompiledShader()> compile);

  // Call once for each scene. Evicts the shaders that the last few scenes did not use, so that a
  // long animation does not accumulate programs.
  void BeginScene();

 private:
  using ShadersByDigest = absl::flat_hash_map<std::string, std::shared_ptr<const CompiledShader>>;

  absl::Mutex mutex_;
  ShadersByDigest current_generation_ ABSL_GUARDED_BY(mutex_);
  ShadersByDigest previous_generation_ ABSL_GUARDED_BY(mutex_);
  uint32_t scene_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tessera::shader
