// The options of the front end.
#pragma once

#include <string>

#include "common/gml/vm/limits.h"

namespace tessera::gml {

struct CompileOptions {
  Limits limits;
  // Rejects extension operators, and numbers and names outside the contest's grammar, even in
  // unreachable code. Preprocessor directives remain valid, because the contest's scenes used cpp.
  bool contest_only = false;
  // The file that --environment names, or empty.
  std::string environment_file;
  // Loads models and columns when the program first runs instead, for a caller that may not run it.
  bool defers_files = false;
};

}  // namespace tessera::gml
