// Expands #include, #define and #ifdef, to produce one token list from a main file.
#pragma once

#include <string>
#include <vector>

#include "common/gml/frontend/compile_options.h"
#include "common/gml/frontend/file_system.h"
#include "common/gml/frontend/source_manager.h"
#include "common/gml/frontend/token.h"

namespace tessera::gml {

// Each of `defines` is NAME or NAME=TOKENS. Adds each file to `sources`, and each name and
// string to `symbols`.
absl::StatusOr<std::vector<Token>> Preprocess(const std::string& main_file,
                                              const std::vector<std::string>& defines,
                                              const CompileOptions& options,
                                              FileSystem& file_system, SourceManager& sources,
                                              SymbolTable& symbols);

}  // namespace tessera::gml
