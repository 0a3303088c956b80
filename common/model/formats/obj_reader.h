// Reads the polygons of Wavefront OBJ files, with a mesh for each object and material.
#pragma once

#include <string_view>

#include "common/model/formats/model_builder.h"

namespace tessera::model {

absl::Status ReadObj(std::string_view contents, ModelBuilder& builder);

// Reads each MTL file of the OBJ file `contents`, and each of their textures.
absl::Status ReadObjReferences(std::string_view contents, const ReadFileFunction& read_file);

}  // namespace tessera::model
