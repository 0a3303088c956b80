// Reads PLY files, in ASCII or binary of either byte order.
#pragma once

#include <string_view>

#include "common/model/formats/model_builder.h"

namespace tessera::model {

absl::Status ReadPly(std::string_view contents, ModelBuilder& builder);

// Reads the texture that the header names, if any.
absl::Status ReadPlyReferences(std::string_view contents, const ReadFileFunction& read_file);

}  // namespace tessera::model
