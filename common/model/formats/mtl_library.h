// The materials of an OBJ file's MTL files, converted to glTF's. docs/models.md states the mapping.
#pragma once

#include <tiny_obj_loader.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/model/formats/file_references.h"
#include "common/model/formats/model_builder.h"

namespace tessera::model {

class MtlLibrary {
 public:
  // `read_file` must outlive the library.
  explicit MtlLibrary(const ReadFileFunction& read_file) : read_file_(read_file) {}

  // Reads the files that the `arguments` of an "mtllib" statement name.
  absl::Status ReadFiles(std::string_view arguments);
  // Reads every texture that AddMaterial may read.
  absl::Status ReadAllTextures() const;

  // Passes the MTL files to `builder`, and a warning for each that is missing.
  void AddInputs(ModelBuilder& builder) const;

  // Returns whether the material `name` has a base color texture.
  bool HasTexture(const std::string& name) const;

  // Returns the index in `builder` of the material `name`, or of a default one if it is undefined.
  // Vertex colors replace its base color.
  absl::StatusOr<uint32_t> AddMaterial(const std::string& name, bool has_vertex_colors,
                                       ModelBuilder& builder);

 private:
  struct Definition {
    tinyobj::material_t parameters;
    std::string directory;  // of its file
  };
  // The name of the image file for each of red, green, blue and alpha, or an empty string.
  using ChannelFiles = std::array<std::string, 4>;

  absl::StatusOr<bool> ReadFileIfPresent(std::string_view spelling);
  absl::StatusOr<uint32_t> ConvertMaterial(const Definition& definition, bool has_vertex_colors,
                                           ModelBuilder& builder);
  // Returns a key of `texture_files_`, or an empty string if there is no usable file.
  absl::StatusOr<std::string> ReadTexture(const std::string& directory, const std::string& spelling,
                                          ModelBuilder& builder);
  absl::StatusOr<uint32_t> AddImage(const ChannelFiles& names, ModelBuilder& builder);

  const ReadFileFunction& read_file_;
  std::map<std::string, std::optional<ReferencedFile>> files_;  // by spelling
  std::vector<std::string> missing_names_;
  std::map<std::string, Definition> definitions_;
  std::map<std::pair<std::string, bool>, uint32_t> material_indices_;
  // Keyed by directory and spelling.
  std::map<std::pair<std::string, std::string>, std::string> texture_names_;
  std::map<std::string, InputFile> texture_files_;
  std::map<ChannelFiles, uint32_t> image_indices_;
};

}  // namespace tessera::model
