// Compiles tokens with matched brackets to bytecode, resolving every name to a slot or a capture.
#pragma once

#include <functional>
#include <span>
#include <variant>

#include "common/gml/frontend/compile_options.h"
#include "common/gml/frontend/token.h"
#include "common/gml/vm/bytecode.h"
#include "common/gml/vm/value.h"

namespace tessera::gml {

// `image`, `model` or `column`, with its literal operands.
struct FileOperation {
  Opcode opcode;
  const Token& file_name;
  Symbol column_name;  // 0 unless `opcode` is kColumn
};

// Returns a texture that outlives the bytecode, or else the index of the FileValue that function 0
// is to capture. Indices must be assigned in increasing order from 0.
using FileResolver = std::function<absl::StatusOr<std::variant<const image::Texture*, uint32_t>>(
    const FileOperation& operation)>;

// Function 0 of the result is the main program. An unbound name is an error only at run time.
absl::StatusOr<FunctionTable> CompileTokens(std::span<const Token> tokens,
                                            const SymbolTable& symbols,
                                            const SourceManager& sources,
                                            const CompileOptions& options,
                                            const FileResolver& resolve_file);

}  // namespace tessera::gml
