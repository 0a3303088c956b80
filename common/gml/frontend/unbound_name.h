// The error message for a name that has no binding.
#pragma once

#include <string>

#include "common/gml/frontend/program.h"

namespace tessera::gml {

// Returns why `symbol` is unbound in `program`: it is out of scope, it is defined in std.ins, or it
// is unknown, in which case the message may suggest a similar name.
std::string DiagnoseUnboundName(Symbol symbol, const Program& program);

}  // namespace tessera::gml
