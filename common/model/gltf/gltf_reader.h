// Reads glTF 2.0 files, as JSON or as GLB.
#pragma once

#include <string_view>

#include "common/model/formats/model_builder.h"

namespace tessera::model::gltf {

absl::Status ReadGltf(std::string_view contents, ModelBuilder& builder);

// Reads each external buffer and image of the file `contents`.
absl::Status ReadGltfReferences(std::string_view contents, const ReadFileFunction& read_file);

}  // namespace tessera::model::gltf
