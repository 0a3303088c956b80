// GML's only nested syntax is brackets and braces, so parsing consists of matching them.
#pragma once

#include <span>

#include "common/gml/frontend/source_manager.h"
#include "common/gml/frontend/token.h"

namespace tessera::gml {

// Sets the `value` of each opening bracket in `tokens` to the index of the matching closing
// bracket.
absl::Status MatchBrackets(std::span<Token> tokens, const SourceManager& sources);

}  // namespace tessera::gml
