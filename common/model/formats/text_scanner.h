// Splits the text of an OBJ, PLY or STL file into lines and tokens, without copying it.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "common/base/status.h"

namespace tessera::model {

// Returns the value of `token`, or nothing unless all of it is a number that `Number` can hold.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view token) {
  if (token.starts_with('+') && !token.starts_with("+-")) token.remove_prefix(1);
  const char* const end = token.data() + token.size();
  Number value = 0;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `end` gives the size
  const std::from_chars_result result = std::from_chars(token.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

// Returns `text` in quotes, shortened for a message.
inline std::string QuoteExcerpt(std::string_view text) {
  constexpr size_t kMaxLength = 60;
  return fmt::format("\"{}{}\"", text.substr(0, kMaxLength), text.size() > kMaxLength ? "..." : "");
}

// A line ends with LF, CRLF or CR, unless a backslash precedes that. A UTF-8 byte-order mark is
// skipped.
class TextScanner {
 public:
  explicit TextScanner(std::string_view text)
      : text_(text), offset_(text.starts_with("\uFEFF") ? 3 : 0) {}

  bool is_at_end() const { return offset_ == text_.size(); }
  std::string_view GetRemainingText() const { return text_.substr(offset_); }

  // Returns the next token of this line, or an empty string at its end.
  std::string_view ReadToken() {
    SkipSpaces();
    const size_t start = offset_;
    while (!is_at_end() && !IsWhitespace(text_[offset_]) && !IsAtContinuation()) ++offset_;
    return {text_.data() + start, offset_ - start};
  }

  // Returns the next token of any line, or an empty string at the end of the text.
  std::string_view ReadTokenAcrossLines() {
    while (true) {
      const std::string_view token = ReadToken();
      if (!token.empty() || is_at_end()) return token;
      SkipLineTerminator();
    }
  }

  // Returns the rest of this line without surrounding spaces, and stops before its terminator.
  std::string_view ReadRestOfLine() {
    SkipSpaces();
    const size_t start = offset_;
    while (!is_at_end() && !IsLineTerminator(text_[offset_])) ++offset_;
    size_t end = offset_;
    while (end > start && IsWhitespace(text_[end - 1])) --end;
    return text_.substr(start, end - start);
  }

  void SkipLine() {
    ReadRestOfLine();
    SkipLineTerminator();
  }

  absl::Status AddLineNumber(const absl::Status& status) const {
    return AddContext(status, "line {}", line_number_);
  }

  // Returns the error for a `token` that is not what the reader expects.
  absl::Status MakeUnexpectedTokenError(std::string_view expected, std::string_view token) const {
    if (!token.empty()) {
      return InvalidArgumentError("expected {}, found {}", expected, QuoteExcerpt(token));
    }
    return InvalidArgumentError("expected {}, but the {} ends", expected,
                                is_at_end() ? "file" : "line");
  }

 private:
  static bool IsLineTerminator(char character) { return character == '\n' || character == '\r'; }
  // All control characters count.
  static bool IsWhitespace(char character) { return static_cast<uint8_t>(character) <= ' '; }

  bool IsAtContinuation() const {
    return text_[offset_] == '\\' && offset_ + 1 < text_.size() &&
           IsLineTerminator(text_[offset_ + 1]);
  }

  void SkipSpaces() {
    while (!is_at_end() && !IsLineTerminator(text_[offset_])) {
      const bool is_continuation = IsAtContinuation();
      if (!is_continuation && !IsWhitespace(text_[offset_])) return;
      ++offset_;
      if (is_continuation) SkipLineTerminator();
    }
  }

  void SkipLineTerminator() {
    if (is_at_end()) return;
    offset_ += GetRemainingText().starts_with("\r\n") ? 2 : 1;
    ++line_number_;
  }

  std::string_view text_;
  size_t offset_;
  int64_t line_number_ = 1;
};

}  // namespace tessera::model
