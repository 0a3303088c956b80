#include "common/gml/frontend/bracket_matcher.h"

#include <vector>

namespace tessera::gml {
namespace {

bool IsBrace(const Token& token) {
  return token.kind == TokenKind::kOpenFunction || token.kind == TokenKind::kCloseFunction;
}

char GetOpeningCharacter(const Token& token) { return IsBrace(token) ? '{' : '['; }
char GetClosingCharacter(const Token& token) { return IsBrace(token) ? '}' : ']'; }

}  // namespace

absl::Status MatchBrackets(std::span<Token> tokens, const SourceManager& sources) {
  std::vector<Token*> openers;
  for (Token& token : tokens) {
    if (token.kind == TokenKind::kOpenFunction || token.kind == TokenKind::kOpenArray) {
      openers.push_back(&token);
    } else if (token.kind == TokenKind::kCloseFunction || token.kind == TokenKind::kCloseArray) {
      if (openers.empty()) {
        return sources.GetLocation(token.source_offset)
            .MakeError(fmt::format("found `{}` with no `{}` before it", GetClosingCharacter(token),
                                   GetOpeningCharacter(token)));
      }
      Token& opener = *openers.back();
      if (IsBrace(opener) != IsBrace(token)) {
        return sources.GetLocation(token.source_offset)
            .MakeError(fmt::format("expected `{}` to close the `{}` at {}, but found `{}`",
                                   GetClosingCharacter(opener), GetOpeningCharacter(opener),
                                   sources.GetLocation(opener.source_offset).FormatPosition(),
                                   GetClosingCharacter(token)));
      }
      opener.value = &token - tokens.data();
      openers.pop_back();
    }
  }
  if (openers.empty()) return absl::OkStatus();
  return sources.GetLocation(openers.back()->source_offset)
      .MakeError(fmt::format("expected `{}` to close this `{}`, but found the end of the program",
                             GetClosingCharacter(*openers.back()),
                             GetOpeningCharacter(*openers.back())));
}

}  // namespace tessera::gml
