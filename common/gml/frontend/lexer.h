// Splits one file into lexemes, skipping whitespace and comments. The lexer never fails: invalid
// text becomes a kInvalid lexeme, because it may be in a region that the preprocessor skips.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/gml/frontend/source_manager.h"

namespace tessera::gml {

enum class TokenKind : uint8_t {
  kInteger,
  kReal,
  kString,
  kIdentifier,
  kBinder,
  kOpenFunction,
  kCloseFunction,
  kOpenArray,
  kCloseArray,
  // The preprocessor consumes the remaining kinds.
  kDirective,  // a '#' that starts a line
  kInvalid,
  kUnterminatedComment,  // a '/*' with no '*/'
  kEndOfLine,
  kEndOfFile,
};

struct Lexeme {
  TokenKind kind;
  SourceOffset source_offset;
  // Excludes a string's quotes or a binder's slash. For kInvalid, the rest of the file.
  std::string_view text;
};

class Lexer {
 public:
  explicit Lexer(const SourceFile& file) : file_(&file), remaining_text_(file.text) {}

  Lexeme Lex() { return ScanLexeme(false); }
  // Like Lex, but at the end of the line it returns kEndOfLine without advancing.
  Lexeme LexOnLine() { return ScanLexeme(true); }

  const SourceFile& file() const { return *file_; }
  // Returns whether `character` is next in the input, with no whitespace before it.
  bool IsNextCharacter(char character) const { return remaining_text_.starts_with(character); }

 private:
  Lexeme ScanLexeme(bool stop_at_line_end);
  void SkipWhitespace(bool stop_at_line_end);
  Lexeme ScanNumber();
  Lexeme ScanString();
  Lexeme ConsumeLexeme(TokenKind kind, size_t length, size_t prefix_length = 0,
                       size_t suffix_length = 0);
  Lexeme ConsumeInvalidLexeme();

  const SourceFile* file_;
  std::string_view remaining_text_;
  bool at_line_start_ = true;
};

// Returns the error message for a kInvalid or kUnterminatedComment lexeme.
std::string DiagnoseInvalidLexeme(const Lexeme& lexeme);
// Returns an error message if the contest's grammar rejects `lexeme`.
std::optional<std::string_view> DiagnoseNonContestLexeme(const Lexeme& lexeme);

}  // namespace tessera::gml
