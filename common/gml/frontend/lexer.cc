#include "common/gml/frontend/lexer.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/text/encoding.h"

namespace tessera::gml {
namespace {

char GetCharOrNul(std::string_view text, size_t index) {
  return index < text.size() ? text[index] : '\0';
}

// Macro names may start with an underscore. The compiler rejects any other name that does.
bool StartsWithName(std::string_view text) {
  const char first = GetCharOrNul(text, 0);
  if (!absl::ascii_isascii(first)) return text::GetUnicodeLetterLength(text) > 0;
  return absl::ascii_isalpha(first) || first == '_';
}

size_t FindEndOfName(std::string_view text, size_t index) {
  for (size_t length = 1; length > 0; index += length) {
    while (absl::ascii_isalnum(GetCharOrNul(text, index)) || GetCharOrNul(text, index) == '-' ||
           GetCharOrNul(text, index) == '_') {
      ++index;
    }
    length = absl::ascii_isascii(GetCharOrNul(text, index))
                 ? 0
                 : text::GetUnicodeLetterLength(text.substr(index));
  }
  return index;
}

size_t FindEndOfDigits(std::string_view text, size_t index) {
  while (absl::ascii_isdigit(GetCharOrNul(text, index))) ++index;
  return index;
}

}  // namespace

Lexeme Lexer::ScanLexeme(bool stop_at_line_end) {
  SkipWhitespace(stop_at_line_end);
  if (remaining_text_.empty()) {
    return ConsumeLexeme(stop_at_line_end ? TokenKind::kEndOfLine : TokenKind::kEndOfFile, 0);
  }
  const bool is_first_on_line = std::exchange(at_line_start_, false);
  switch (remaining_text_.front()) {
    case '\n':
      return ConsumeLexeme(TokenKind::kEndOfLine, 0);
    case '{':
      return ConsumeLexeme(TokenKind::kOpenFunction, 1);
    case '}':
      return ConsumeLexeme(TokenKind::kCloseFunction, 1);
    case '[':
      return ConsumeLexeme(TokenKind::kOpenArray, 1);
    case ']':
      return ConsumeLexeme(TokenKind::kCloseArray, 1);
    case '"':
      return ScanString();
    case '#':
      return is_first_on_line ? ConsumeLexeme(TokenKind::kDirective, 1) : ConsumeInvalidLexeme();
    case '/':
      if (GetCharOrNul(remaining_text_, 1) == '*') {
        return ConsumeLexeme(TokenKind::kUnterminatedComment, remaining_text_.size());
      }
      if (!StartsWithName(remaining_text_.substr(1))) return ConsumeInvalidLexeme();
      return ConsumeLexeme(TokenKind::kBinder, FindEndOfName(remaining_text_, 1), 1);
    default:
      return StartsWithName(remaining_text_)
                 ? ConsumeLexeme(TokenKind::kIdentifier, FindEndOfName(remaining_text_, 0))
                 : ScanNumber();
  }
}

void Lexer::SkipWhitespace(bool stop_at_line_end) {
  while (!remaining_text_.empty()) {
    size_t length = 1;
    if (remaining_text_.front() == '\n') {
      if (stop_at_line_end) return;
      at_line_start_ = true;
    } else if (remaining_text_.front() == '%' || remaining_text_.starts_with("//")) {
      length = std::min(remaining_text_.find('\n'), remaining_text_.size());
    } else if (remaining_text_.starts_with("/*")) {
      const size_t end = remaining_text_.find("*/", 2);
      if (end == std::string_view::npos) return;
      length = end + 2;
    } else if (remaining_text_.front() == '\\') {
      const size_t end = remaining_text_.find_first_not_of(" \t", 1);
      if (GetCharOrNul(remaining_text_, end) != '\n') return;
      length = end + 1;
    } else if (!absl::ascii_isascii(remaining_text_.front())) {
      length = text::GetUnicodeSpaceLength(remaining_text_);
      if (length == 0) return;
    } else if (!absl::ascii_isspace(remaining_text_.front())) {
      return;
    }
    remaining_text_.remove_prefix(length);
  }
}

Lexeme Lexer::ScanNumber() {
  const size_t sign_length = remaining_text_.front() == '-' ? 1 : 0;
  const size_t integer_end = FindEndOfDigits(remaining_text_, sign_length);
  const bool has_point = GetCharOrNul(remaining_text_, integer_end) == '.';
  size_t end = has_point ? FindEndOfDigits(remaining_text_, integer_end + 1) : integer_end;
  if (end - sign_length == (has_point ? 1 : 0)) return ConsumeInvalidLexeme();

  if (absl::ascii_tolower(GetCharOrNul(remaining_text_, end)) == 'e') {
    const size_t exponent_start = end + (GetCharOrNul(remaining_text_, end + 1) == '-' ||
                                                 GetCharOrNul(remaining_text_, end + 1) == '+'
                                             ? 2
                                             : 1);
    if (absl::ascii_isdigit(GetCharOrNul(remaining_text_, exponent_start))) {
      end = FindEndOfDigits(remaining_text_, exponent_start);
    }
  }
  if (GetCharOrNul(remaining_text_, end) == '.') return ConsumeInvalidLexeme();
  return ConsumeLexeme(end == integer_end ? TokenKind::kInteger : TokenKind::kReal, end);
}

Lexeme Lexer::ScanString() {
  size_t end = 1;
  while (GetCharOrNul(remaining_text_, end) != '"' &&
         !absl::ascii_iscntrl(GetCharOrNul(remaining_text_, end))) {
    ++end;
  }
  return GetCharOrNul(remaining_text_, end) == '"'
             ? ConsumeLexeme(TokenKind::kString, end + 1, 1, 1)
             : ConsumeInvalidLexeme();
}

Lexeme Lexer::ConsumeLexeme(TokenKind kind, size_t length, size_t prefix_length,
                            size_t suffix_length) {
  const auto source_offset =
      static_cast<SourceOffset>(file_->start_offset + file_->text.size() - remaining_text_.size());
  const Lexeme lexeme = {
      kind, source_offset,
      remaining_text_.substr(prefix_length, length - prefix_length - suffix_length)};
  remaining_text_.remove_prefix(length);
  return lexeme;
}

Lexeme Lexer::ConsumeInvalidLexeme() {
  const std::string_view rest = remaining_text_;
  return {TokenKind::kInvalid, ConsumeLexeme(TokenKind::kInvalid, 1).source_offset, rest};
}

std::string DiagnoseInvalidLexeme(const Lexeme& lexeme) {
  if (lexeme.kind == TokenKind::kUnterminatedComment) return "expected `*/` to end this comment";

  static constexpr auto kMessagesByPrefix =
      std::to_array<std::pair<std::string_view, std::string_view>>({
          {"\"", "expected `\"` to end this string, after printable characters on the same line"},
          {"/", "expected a name directly after `/`"},
          {"-", "expected a number directly after `-`; to negate a value, use `negi` or `negf`"},
          {"#", "a `#` directive must start its line; comments start with `%`"},
          {",", "found a comma; separate values with spaces, and write reals with a point"},
          {"\\rtf", "this file is rich text; save it as plain text"},
      });
  const std::string_view text = lexeme.text;
  const char first = text.front();
  if (absl::ascii_isdigit(GetCharOrNul(text, first == '-' ? 1 : 0))) {
    return "this number has an extra `.`";
  }
  // A string may be unterminated because its closing quote is a curly quote.
  const size_t search_length = first == '"' ? text.find('\n') : 3;
  if (first == '"' || !absl::ascii_isascii(first)) {
    if (const auto message = text::DiagnoseTypographicCharacter(text.substr(0, search_length))) {
      return std::string(*message);
    }
  }
  for (const auto& [prefix, message] : kMessagesByPrefix) {
    if (text.starts_with(prefix)) return std::string(message);
  }
  if (absl::ascii_isgraph(first)) return fmt::format("expected a GML token, but found `{}`", first);
  return fmt::format(
      "expected a GML token, but found the byte 0x{:02X}{}", static_cast<uint8_t>(first),
      absl::ascii_iscntrl(first) ? ", a control character"
                                 : "; only strings and comments may contain such characters");
}

std::optional<std::string_view> DiagnoseNonContestLexeme(const Lexeme& lexeme) {
  const std::string_view text = lexeme.text;
  if (lexeme.kind == TokenKind::kReal) {
    const size_t point_index = text.find('.');
    if (point_index != std::string_view::npos &&
        !(absl::ascii_isdigit(GetCharOrNul(text, point_index - 1)) &&
          absl::ascii_isdigit(GetCharOrNul(text, point_index + 1)))) {
      return "in contest GML, a real has digits on both sides of its point";
    }
    if (text.find('+') != std::string_view::npos) return "in contest GML, an exponent has no `+`";
  }
  const bool is_name = lexeme.kind == TokenKind::kIdentifier || lexeme.kind == TokenKind::kBinder;
  if (is_name && !std::ranges::all_of(text, absl::ascii_isascii)) {
    return "in contest GML, a name has only ASCII letters";
  }
  return std::nullopt;
}

}  // namespace tessera::gml
