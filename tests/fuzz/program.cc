// Fuzzes the GML preprocessor, compiler and interpreter. The input is a program.

#include "tests/fuzz/program.h"

#include "coordinator/job/evaluator.h"
#include "tests/fuzz/deadline.h"
#include "tests/fuzz/target.h"

namespace tessera::fuzz {
namespace {

void RunShaders(const scene::Scene& scene, const gml::Program& program,
                const std::stop_token& stop_token) {
  gml::Interpreter interpreter(scene.shaders.functions, stop_token);
  for (size_t shader_index = 0; shader_index < std::min<size_t>(scene.shaders.size(), 8);
       ++shader_index) {
    if (interpreter.RunShader(scene.shaders[shader_index], {1, 0.25, 0.75, -2})) continue;
    CheckErrorMessage(GetMessage(gml::ToStatus(interpreter.last_error(), program)));
  }
}

// Checks that a worker's validation accepts `scene`, and that serialization round-trips.
void CheckSerializationRoundTrip(const scene::Scene& scene) {
  scene::TexturesByDigest textures;
  for (const auto& texture : scene.textures) textures[texture->digest] = texture;
  const std::string bytes = scene::SerializeScene(scene);
  TESSERA_CHECK(scene::SerializeScene(scene::DeserializeScene(bytes, textures).value()) == bytes);
}

void FuzzProgram(const std::string& input) {
  const auto compiled = CompileInput(input);
  if (!compiled.ok()) return CheckErrorMessage(GetMessage(compiled.status()));
  const gml::Program& program = **compiled;
  const proto::JobOptions options;
  const CpuDeadline deadline;
  job::Evaluator evaluator(program, options, {3, 0.125}, deadline.stop_token());
  while (true) {
    const absl::StatusOr<std::optional<job::RenderRequest>> request =
        evaluator.EvaluateNextRequest();
    if (!request.ok()) return CheckErrorMessage(GetMessage(request.status()));
    if (!request->has_value()) return;
    const scene::Scene& scene = (*request)->scene->scene();
    RunShaders(scene, program, deadline.stop_token());
    CheckSerializationRoundTrip(scene);
  }
}

}  // namespace
}  // namespace tessera::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tessera::fuzz::FuzzProgram(tessera::fuzz::AsString(data, size));
  return 0;
}
