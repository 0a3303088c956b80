// Simplifies compiled functions, so that an unused binding does not affect a scene's encoding.
#pragma once

#include <cstdint>

#include "common/gml/vm/bytecode.h"

namespace tessera::gml {

// Removes from `functions[function_index]` each binding that is never read and whose value cannot
// fail, then drops unused captures, and renumbers captures and slots in order of use. The functions
// nested in it must be optimized already, and tail calls not yet marked.
void OptimizeFunction(FunctionTable& functions, uint32_t function_index);

}  // namespace tessera::gml
