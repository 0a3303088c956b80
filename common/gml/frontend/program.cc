#include "common/gml/frontend/program.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <tuple>
#include <utility>
#include <variant>

#include "common/gml/frontend/bracket_matcher.h"
#include "common/gml/frontend/compiler.h"
#include "common/gml/frontend/disk_file_system.h"
#include "common/gml/frontend/preprocessor.h"
#include "common/gml/frontend/unbound_name.h"

namespace tessera::gml {
namespace {

// The FileResolver of a program. Equal operations in one source file have one result.
class ProgramFileResolver {
 public:
  using Result = std::variant<const image::Texture*, uint32_t>;

  explicit ProgramFileResolver(Program& program) : program_(program) {}

  absl::StatusOr<Result> operator()(const FileOperation& operation) {
    const auto& [opcode, file_name, column_name] = operation;
    const SourceFile& includer = program_.source_manager.FindFile(file_name.source_offset);
    const auto [entry, is_new] =
        results_.try_emplace({opcode, &includer, file_name.value, column_name});
    if (!is_new) return entry->second;
    if (results_.size() > kMaxFileNames) {
      return ResourceExhaustedError(
          "models, columns and textures exceed the limit of {} file names", kMaxFileNames);
    }
    FileReference reference = {
        opcode, std::string(program_.symbols[file_name.value]), includer.name,
        std::string(opcode == Opcode::kColumn ? program_.symbols[column_name] : ""),
        file_name.source_offset};
    if (opcode != Opcode::kImage || reference.DependsOnFrame()) {
      program_.file_references.push_back(std::move(reference));
      return entry->second = static_cast<uint32_t>(program_.file_references.size() - 1);
    }
    ASSIGN_OR_RETURN(const FileLoader::File file, program_.file_loader->LoadFile(reference));
    const auto& texture = program_.textures[file.name] =
        std::get<FileValue::Texture>(file.contents);
    return entry->second = texture.get();
  }

 private:
  Program& program_;
  std::map<std::tuple<Opcode, const SourceFile*, int64_t, Symbol>, Result> results_;
};

// A failed cpp writes its line markers and any comments that precede the failure.
bool IsInputEmpty(const std::vector<Token>& tokens, const SourceManager& sources) {
  return tokens.empty() && (sources.has_line_markers() ||
                            std::ranges::all_of(sources.FindFile(0).text, absl::ascii_isspace));
}

absl::Status CompileSource(const std::string& main_file, const std::vector<std::string>& defines,
                           FileSystem& file_system, const CompileOptions& options,
                           Program& program) {
  SourceManager& sources = program.source_manager;
  ASSIGN_OR_RETURN(std::vector<Token> tokens,
                   Preprocess(main_file, defines, options, file_system, sources, program.symbols));
  if (IsInputEmpty(tokens, sources)) {
    return InvalidArgumentError(
        "{} is empty{}", main_file == kStdinFileName ? "standard input" : main_file,
        sources.has_line_markers()
            ? "; if cpp could not find std.ins, write `#pragma include \"std.ins\"`"
            : "");
  }
  RETURN_IF_ERROR(MatchBrackets(tokens, sources));
  ASSIGN_OR_RETURN(program.functions, CompileTokens(tokens, program.symbols, sources, options,
                                                    ProgramFileResolver(program)));
  program.is_bound.resize(program.symbols.size());
  for (const Token& token : tokens) {
    if (token.kind == TokenKind::kBinder) program.is_bound[token.value] = true;
  }
  return absl::OkStatus();
}

// Generates `black [ 64 pathtracer ] "NAME.glb" model 8 40.0 1280 720 "NAME.png" render`.
// common/gml/model_scene.h adds the camera and the lights.
void CompileModelScene(const std::string& main_file, Program& program) {
  using enum Opcode;
  program.source_manager.AddFile(main_file, "");
  program.file_references = {{kModel, main_file}};
  program.model_image_name = std::filesystem::path(main_file).stem().string() + ".png";
  const Symbol image_name = program.symbols.Intern(program.model_image_name);
  program.is_bound.resize(program.symbols.size());
  std::vector<Instruction>& code = program.functions.emplace_back().code;
  const auto emit = [&](Opcode op, int64_t operand = 0) { code.push_back({op, 0, operand}); };
  for (const Opcode op : {kReal, kReal, kReal, kPoint, kBeginArray}) emit(op);
  emit(kInteger, kDefaultPathSampleCount);
  for (const Opcode op : {kPathtracer, kEndArray, kCaptured}) emit(op);
  emit(kInteger, 8);
  emit(kReal, std::bit_cast<int64_t>(40.0));
  emit(kInteger, 1280);
  emit(kInteger, 720);
  emit(kString, image_name);
  for (const Opcode op : {kRender, kReturn}) emit(op);
}

}  // namespace

size_t Program::GetMemoryBytes() const {
  size_t size_bytes = source_manager.GetMemoryBytes() + file_loader->GetMemoryBytes();
  for (const Function& function : functions) {
    size_bytes += sizeof(Function) + function.code.size() * sizeof(Instruction);
  }
  return size_bytes;
}

absl::StatusOr<std::unique_ptr<Program>> LoadProgram(const std::string& main_file,
                                                     const std::vector<std::string>& defines,
                                                     FileSystem& file_system,
                                                     const proto::Gamma& gamma,
                                                     const CompileOptions& options) {
  auto program = std::make_unique<Program>();
  program->limits = options.limits;
  program->file_loader = std::make_unique<FileLoader>(file_system, gamma, options.limits);
  if (model::IsModelFileName(main_file) && !options.contest_only) {
    CompileModelScene(main_file, *program);
  } else {
    RETURN_IF_ERROR(CompileSource(main_file, defines, file_system, options, *program));
  }
  if (!options.environment_file.empty()) {
    ASSIGN_OR_RETURN(const FileLoader::File file,
                     program->file_loader->LoadFile({Opcode::kImage, options.environment_file}));
    program->environment_texture = std::get<FileValue::Texture>(file.contents);
  }
  for (const FileReference& reference : program->file_references) {
    if (options.defers_files || reference.DependsOnFrame()) continue;
    RETURN_IF_ERROR(LoadFile(*program, reference, 0).status());
  }
  return program;
}

absl::StatusOr<FileLoader::File> LoadFile(const Program& program, const FileReference& reference,
                                          int64_t frame_number) {
  absl::StatusOr<FileLoader::File> file = program.file_loader->LoadFile(reference, frame_number);
  RETURN_IF_ERROR(LocateFileError(file.status(), reference, program));
  return file;
}

absl::Status LocateFileError(const absl::Status& status, const FileReference& reference,
                             const Program& program) {
  if (status.ok() || !reference.includer) return status;
  return AddLocation(status, program.source_manager.GetLocation(reference.source_offset));
}

absl::Status ToStatus(const RuntimeError& error, const Program& program) {
  const SourceManager& sources = program.source_manager;
  const std::string message =
      error.unbound_symbol ? DiagnoseUnboundName(*error.unbound_symbol, program) : error.message;
  absl::Status status =
      AddLocation({error.code, message}, sources.GetLocation(error.source_offset));
  const auto add_note = [&](SourceOffset source_offset, std::string_view text) {
    status = AddNote(
        status,
        fmt::format("{}: note: {}", sources.GetLocation(source_offset).FormatPosition(), text));
  };
  if (error.library_offset) add_note(*error.library_offset, "in the library, at this operator");
  for (const auto [source_offset, call_count] : error.call_stack) {
    add_note(source_offset, call_count == 1
                                ? "called from here"
                                : fmt::format("called from here, {} times", call_count));
  }
  if (error.omitted_call_count > 0) {
    status = AddNote(status, fmt::format("... and {} more calls", error.omitted_call_count));
  }
  return status;
}

}  // namespace tessera::gml
