// Compiles a fuzzer input as a GML program.
#pragma once

#include <absl/strings/str_split.h>

#include <string>
#include <utility>

#include "tests/common/extended_scene.h"
#include "tests/support/gml.h"

namespace tessera::fuzz {

// Compiles `input` as main.gml. Any text after the first form feed becomes other.ins. The program
// can also read texture.ppm.
inline absl::StatusOr<std::unique_ptr<gml::Program>> CompileInput(const std::string& input) {
  const std::pair<std::string, std::string> files = absl::StrSplit(input, absl::MaxSplits('\f', 1));
  return test::CompileGml(files.first,
                          {{"other.ins", files.second}, {"texture.ppm", test::kTexturePpm}});
}

}  // namespace tessera::fuzz
