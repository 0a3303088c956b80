// Writes a seed corpus for the scene target: the serialized scene of each program's first render
// call.
//
//   encode_scenes OUTPUT_DIRECTORY PROGRAM...

#include <fstream>
#include <span>

#include "common/system/file_io.h"
#include "coordinator/job/evaluator.h"
#include "tests/fuzz/deadline.h"
#include "tests/fuzz/program.h"

namespace tessera::fuzz {
namespace {

void WriteSeed(const std::string& path, const std::filesystem::path& output_directory) {
  const auto program = CompileInput(sys::ReadFile(path, size_t{1} << 20).value());
  if (!program.ok()) return;
  // The scene target renders only the central 12x8 pixels, so make those cover the entire view.
  proto::JobOptions options;
  options.set_width(12);
  options.set_height(8);
  const CpuDeadline deadline;
  const std::optional<job::RenderRequest> request =
      job::Evaluator(**program, options, {}, deadline.stop_token())
          .EvaluateNextRequest()
          .value_or(std::nullopt);
  if (!request) return;
  std::ofstream(output_directory / request->scene->digest())
      << scene::SerializeScene(request->scene->scene());
}

}  // namespace
}  // namespace tessera::fuzz

// NOLINTNEXTLINE(bugprone-exception-escape): throws only if a program cannot be read
int main(int argc, char** argv) {
  for (const char* path : std::span(argv, argc).subspan(2)) tessera::fuzz::WriteSeed(path, argv[1]);
}
