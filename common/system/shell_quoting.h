#pragma once

#include <absl/strings/str_replace.h>

#include <string>

namespace tessera::sys {

// Quotes `text` so that a POSIX shell reads it as one literal word.
inline std::string QuoteShellArgument(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

}  // namespace tessera::sys
