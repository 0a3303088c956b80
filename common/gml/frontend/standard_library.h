#pragma once

#include <string_view>

namespace tessera::gml {

// Returns the text of scenes/std.ins, which is embedded at build time.
std::string_view GetStandardLibrarySource();

}  // namespace tessera::gml
