// Finds the material libraries and textures that OBJ, MTL and PLY files name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/status.h"
#include "common/model/formats/model_builder.h"

namespace tessera::model {

struct ReferencedFile {
  std::string name;  // as it was passed to the ReadFileFunction
  InputFile file;
};

// Returns the file `spelling`, which a file in `directory` (empty, or ending with a slash) names,
// or nothing if it does not exist. Exporters write backslashes, and paths of their own computers,
// so the file's base name in `directory` is tried too.
absl::StatusOr<std::optional<ReferencedFile>> ReadReferencedFile(const ReadFileFunction& read_file,
                                                                 const std::string& directory,
                                                                 std::string_view spelling);

// Like ReadReferencedFile, but returns nothing for an unsupported image format too, and adds a
// warning where it returns nothing.
absl::StatusOr<std::optional<ReferencedFile>> ReadTextureFile(const std::string& directory,
                                                              std::string_view spelling,
                                                              ModelBuilder& builder);

// Returns the part of `name` up to and including its last slash.
std::string GetDirectory(const std::string& name);

}  // namespace tessera::model
