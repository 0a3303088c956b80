#include "common/text/encoding.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace tessera::text {
namespace {

// A byte that starts no UTF-8 sequence is returned as a one-byte character.
std::string_view GetFirstCharacter(std::string_view text) {
  size_t length = 1;
  if (!text.empty() && static_cast<uint8_t>(text.front()) >= 0xC0) {
    while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
  }
  return text.substr(0, length);
}

}  // namespace

void NormalizeText(std::string& text) {
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
}

bool IsUtf16(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
         text.substr(0, 2).find('\0') != std::string_view::npos;
}

size_t GetUnicodeSpaceLength(std::string_view text) {
  static constexpr auto kSpaces =
      std::to_array<std::string_view>({"\u00A0", "\xA0", "\u202F", "\u3000", "\uFEFF"});
  const std::string_view character = GetFirstCharacter(text);
  const bool is_typographic_space = character >= "\u2000" && character <= "\u200B";
  return is_typographic_space || std::ranges::count(kSpaces, character) > 0 ? character.size() : 0;
}

// Accepts every Unicode block except those of punctuation and symbols.
size_t GetUnicodeLetterLength(std::string_view text) {
  const std::string_view character = GetFirstCharacter(text);
  const bool is_letter = character.size() == 1
                             ? character >= "\xC0"
                             : (character >= "\u00C0" && character < "\u2000") ||
                                   (character >= "\u3040" && character < "\uE000");
  return is_letter ? character.size() : 0;
}

std::optional<std::string_view> DiagnoseTypographicCharacter(std::string_view text) {
  while (!text.empty()) {
    const std::string_view character = GetFirstCharacter(text);
    if ((character >= "\u2018" && character <= "\u201F") || character == "\u00AB" ||
        character == "\u00BB" || (character >= "\x91" && character <= "\x94")) {
      return "found a curly quote; use a plain `\"`";
    }
    if ((character >= "\u2010" && character <= "\u2015") || character == "\u2212" ||
        character == "\x96" || character == "\x97") {
      return "found a dash or a typographic minus; use a plain `-`";
    }
    text.remove_prefix(character.size());
  }
  return std::nullopt;
}

}  // namespace tessera::text
