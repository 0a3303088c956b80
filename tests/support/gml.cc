#include "tests/support/gml.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

#include "common/gml/frontend/standard_library.h"
#include "coordinator/job/evaluator.h"
#include "coordinator/job/render_call.h"

namespace tessera::test {
namespace {

class MemoryFileSystem : public gml::FileSystem {
 public:
  explicit MemoryFileSystem(IncludeFiles files) : files_(std::move(files)) {}

  absl::StatusOr<std::string> ResolveInclude(const std::string& /*includer*/,
                                             const std::string& include_name) override {
    if (!files_.contains(include_name)) return NotFoundError("cannot find \"{}\"", include_name);
    return include_name;
  }
  absl::StatusOr<std::string> ReadContents(const std::string& name) override {
    return files_.at(name);
  }

 private:
  IncludeFiles files_;
};

std::string FormatValues(std::span<const gml::Value> values, const gml::Program& program);

std::string FormatLiteral(const gml::Value& value, const gml::Program& program) {
  switch (value.type()) {
    case gml::ValueType::kBoolean:
      return fmt::to_string(value.boolean());
    case gml::ValueType::kInteger:
      return fmt::to_string(value.integer());
    case gml::ValueType::kReal:
      return std::isnan(value.real()) ? "nan" : fmt::format("{:#}", value.real());
    case gml::ValueType::kString:
      return fmt::format("\"{}\"", program.symbols[value.bits()]);
    case gml::ValueType::kPoint:
      return fmt::format("({})", fmt::join(value.object().reals(), " "));
    case gml::ValueType::kArray:
      return "[" + FormatValues(value.object().values(), program) + "]";
    default:
      return "<" + gml::FormatValue(value) + ">";
  }
}

std::string FormatValues(std::span<const gml::Value> values, const gml::Program& program) {
  std::string text;
  for (const gml::Value& value : values)
    text += (text.empty() ? "" : " ") + FormatLiteral(value, program);
  return text;
}

template <typename T>
T GetValueOrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(GetMessage(result.status()));
  return *std::move(result);
}

}  // namespace

absl::StatusOr<std::unique_ptr<gml::Program>> CompileGml(const std::string& text,
                                                         IncludeFiles includes,
                                                         const std::vector<std::string>& defines) {
  includes["main.gml"] = text;
  includes.try_emplace("std.ins", gml::GetStandardLibrarySource());
  MemoryFileSystem files(std::move(includes));
  return gml::LoadProgram("main.gml", defines, files);
}

std::string EvaluateGml(const std::string& text, IncludeFiles includes,
                        const std::vector<std::string>& defines) {
  const auto loaded = CompileGml(text, std::move(includes), defines);
  if (!loaded.ok()) return GetMessage(loaded.status());
  const gml::Program& program = **loaded;
  gml::Interpreter interpreter(program.functions);
  const absl::Status status = job::RunToNextRenderCall(interpreter, program).status();
  return status.ok() ? FormatValues(interpreter.stack(), program) : GetMessage(status);
}

job::RenderRequest EvaluateFirstRequest(const std::string& text, const proto::JobOptions& options,
                                        IncludeFiles includes) {
  const std::unique_ptr<gml::Program> program =
      GetValueOrThrow(CompileGml(text, std::move(includes)));
  std::optional<job::RenderRequest> request =
      GetValueOrThrow(job::Evaluator(*program, options).EvaluateNextRequest());
  if (!request) throw std::runtime_error("the program never calls `render`");
  return *std::move(request);
}

std::string RepeatText(int count, const std::string& text) {
  std::string repeated;
  for (int i = 0; i < count; ++i) repeated += text;
  return repeated;
}

}  // namespace tessera::test
