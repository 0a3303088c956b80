#include "common/gml/frontend/unbound_name.h"

#include <string_view>
#include <vector>

#include "common/gml/frontend/lexer.h"
#include "common/gml/frontend/standard_library.h"
#include "common/gml/vm/operators.h"
#include "common/text/spelling_suggestion.h"

namespace tessera::gml {
namespace {

// Returns whether std.ins binds `name` outside any function.
bool IsBoundByStandardLibrary(std::string_view name) {
  const SourceFile library = {.text = std::string(GetStandardLibrarySource())};
  Lexer lexer(library);
  int depth = 0;
  for (Lexeme lexeme = lexer.Lex(); lexeme.kind != TokenKind::kEndOfFile; lexeme = lexer.Lex()) {
    if (lexeme.kind == TokenKind::kOpenFunction) ++depth;
    if (lexeme.kind == TokenKind::kCloseFunction) --depth;
    if (depth == 0 && lexeme.kind == TokenKind::kBinder && lexeme.text == name) return true;
  }
  return false;
}

}  // namespace

std::string DiagnoseUnboundName(Symbol symbol, const Program& program) {
  const std::string_view name = program.symbols[symbol];
  if (program.is_bound[symbol]) {
    return fmt::format(
        "`{0}` is not bound here; the scope of `/{0}` extends from the binder to the end of its "
        "function or array",
        name);
  }

  std::vector<std::string_view> candidates = {"true", "false"};
  for (const OperatorSignature& signature : kOperatorSignatures) {
    candidates.push_back(signature.name);
  }
  for (Symbol other = 0; other < program.symbols.size(); ++other) {
    if (program.is_bound[other]) candidates.push_back(program.symbols[other]);
  }
  return fmt::format("`{}` is not an operator or a bound name{}", name,
                     IsBoundByStandardLibrary(name) ? "; `#include \"std.ins\"` would bind it"
                                                    : text::SuggestSpelling(name, candidates));
}

}  // namespace tessera::gml
