// Validates bytecode that was received from another process.
#pragma once

#include "common/gml/vm/bytecode.h"

namespace tessera::gml {

// Returns whether every index in `functions` is in range, and arrays, branches and functions are
// nested as in the compiler's output.
bool VerifyBytecode(const FunctionTable& functions);

}  // namespace tessera::gml
