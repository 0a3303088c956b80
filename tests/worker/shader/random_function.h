// Generates random GML shaders. Call it only inside a RapidCheck property.
#pragma once

#include <string>

namespace tessera::test {

// Returns code that pushes a closure, which may use the real `k`, the integer `m`, and the textures
// `one` and `two`. With `may_fail`, the closure can fail at some points.
std::string MakeRandomShader(bool may_fail);

}  // namespace tessera::test
