// Reads STL files, in ASCII or binary. Their facet normals are ignored, and shading is flat.
#pragma once

#include <string_view>

#include "common/model/formats/model_builder.h"

namespace tessera::model {

absl::Status ReadStl(std::string_view contents, ModelBuilder& builder);

}  // namespace tessera::model
