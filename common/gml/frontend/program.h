// The entry point of the front end: source files → tokens → matched brackets → bytecode.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/gml/frontend/compile_options.h"
#include "common/gml/frontend/file_loader.h"
#include "common/gml/frontend/file_system.h"
#include "common/gml/frontend/token.h"
#include "common/gml/vm/bytecode.h"
#include "common/gml/vm/runtime_error.h"
#include "common/image/texture.h"

namespace tessera::gml {

// For the path integrator, where neither the scene nor the command line gives a sample count.
inline constexpr int kDefaultPathSampleCount = 64;

struct Program {
  // Returns an estimate that covers the source text, the code and the files that are loaded now.
  size_t GetMemoryBytes() const;

  SourceManager source_manager;
  SymbolTable symbols;  // points into `source_manager`
  // Indexed by Symbol: whether any binder has that name.
  std::vector<bool> is_bound;
  // Keyed by file name. kTexture instructions point to these textures.
  std::map<std::string, std::shared_ptr<const image::Texture>> textures;
  FunctionTable functions;
  // The limits for executing the program.
  Limits limits;

  // The files that function 0 captures, in order: all except the textures above.
  std::vector<FileReference> file_references;
  std::unique_ptr<FileLoader> file_loader;
  // The texture of CompileOptions::environment_file, or null.
  std::shared_ptr<const image::Texture> environment_texture;

  // Not empty if the main file is a model, which is then the only element of `file_references`. The
  // program renders the model to an image of this name, and has no source text.
  std::string model_image_name;
};

// Compiles `main_file`, which is GML or a model, and loads the files that do not depend on the
// frame. `file_system` must outlive any run of the program, which loads the others. Each of
// `defines` is NAME or NAME=TOKENS. Outside surface functions, `texel` decodes 8- and 16-bit
// textures with `gamma`.
absl::StatusOr<std::unique_ptr<Program>> LoadProgram(const std::string& main_file,
                                                     const std::vector<std::string>& defines,
                                                     FileSystem& file_system,
                                                     const proto::Gamma& gamma = {},
                                                     const CompileOptions& options = {});

// Returns the contents of `reference`, which is one of `program.file_references`, for one frame.
absl::StatusOr<FileLoader::File> LoadFile(const Program& program, const FileReference& reference,
                                          int64_t frame_number);

// Attaches the location of `reference` to `status`, if that is an error and `reference` has one.
absl::Status LocateFileError(const absl::Status& status, const FileReference& reference,
                             const Program& program);

// Returns `error` with its source location in `program`, and a note for each call site.
absl::Status ToStatus(const RuntimeError& error, const Program& program);

}  // namespace tessera::gml
