// Imports glTF, GLB, OBJ, PLY and STL files. No function here accesses the file system.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/model/model.h"

namespace tessera::model {

struct InputFile {
  std::shared_ptr<const std::string> contents;
  // The SHA-256 of `contents` if the caller has it, and otherwise empty.
  std::string digest;
};

// Returns the file that a model refers to. `relative_name` is relative to the model's directory,
// unless the model spells an absolute path, and has forward slashes and no percent-encoding.
// kNotFound makes a missing MTL file or texture a warning; any other error fails the import.
// It is called only on the importing thread.
using ReadFileFunction = std::function<absl::StatusOr<InputFile>(const std::string& relative_name)>;

// The memory that one model may take. Exceeding either is kResourceExhausted.
struct ImportLimits {
  size_t max_mesh_bytes = size_t{8} << 30;
  size_t max_texture_bytes = size_t{1} << 30;
};

// Returns whether `name` ends with .gltf, .glb, .obj, .ply or .stl, in either case.
bool IsModelFileName(std::string_view name);

// The extension of `name` selects the format. Errors and warnings name the file as `name`. The
// result keeps no reference to any InputFile.
absl::StatusOr<std::shared_ptr<const Model>> ImportModel(const std::string& name,
                                                         const InputFile& file,
                                                         const ReadFileFunction& read_file,
                                                         const ImportLimits& limits = {});

// Returns the names of the existing files that ImportModel may read, each once, without decoding
// geometry or images. It calls `read_file` for each name that ImportModel may try, so a caller that
// records those calls can replay the import.
absl::StatusOr<std::vector<std::string>> ListReferencedFiles(const std::string& name,
                                                             const InputFile& file,
                                                             const ReadFileFunction& read_file);

}  // namespace tessera::model
