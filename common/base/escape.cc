#include "common/base/escape.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

namespace tessera {
namespace {

struct Character {
  uint32_t code_point;
  size_t byte_count;
};

// Decodes the first character of `text`, which is not empty. A byte that starts no valid UTF-8
// sequence is decoded as Latin-1, as an 8-bit terminal would decode it.
Character DecodeFirstCharacter(std::string_view text) {
  const auto first_byte = static_cast<uint8_t>(text.front());
  const Character single_byte = {first_byte, 1};
  const size_t byte_count = std::countl_one(first_byte);
  if (byte_count < 2 || byte_count > 4 || byte_count > text.size()) return single_byte;

  uint32_t code_point = first_byte & (0x7FU >> byte_count);
  for (const char byte : text.substr(1, byte_count - 1)) {
    if ((byte & 0xC0) != 0x80) return single_byte;
    code_point = code_point << 6 | (byte & 0x3F);
  }
  constexpr std::array<uint32_t, 3> kMinCodePoints = {0x80, 0x800, 0x10000};
  const bool is_overlong = code_point < kMinCodePoints[byte_count - 2];
  const bool is_surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
  if (is_overlong || is_surrogate || code_point > 0x10FFFF) return single_byte;
  return {code_point, byte_count};
}

bool IsControlCharacter(uint32_t code_point) {
  static constexpr auto kControlRanges = std::to_array<std::pair<uint32_t, uint32_t>>({
      {0x0000, 0x001F},  // C0
      {0x007F, 0x009F},  // DEL and C1
      {0x061C, 0x061C},  // Arabic letter mark
      {0x200E, 0x200F},  // left-to-right and right-to-left marks
      {0x2028, 0x202E},  // line and paragraph separators, embeddings and overrides
      {0x2066, 0x206F},  // isolates, and the deprecated mirroring and shaping controls
  });
  return std::ranges::any_of(kControlRanges, [&](const auto& range) {
    return code_point >= range.first && code_point <= range.second;
  });
}

std::string EscapeExcept(std::string_view text, std::string_view preserved_characters) {
  std::string escaped;
  while (!text.empty()) {
    const auto [code_point, byte_count] = DecodeFirstCharacter(text);
    if (!IsControlCharacter(code_point) ||
        preserved_characters.find(text.front()) != std::string_view::npos) {
      escaped += text.substr(0, byte_count);
    } else if (byte_count == 1 && code_point != 0x7F) {  // JSON permits a raw DEL, but no \x7F.
      escaped += fmt::format("\\x{:02X}", code_point);
    } else {
      escaped += fmt::format("\\u{:04X}", code_point);
    }
    text.remove_prefix(byte_count);
  }
  return escaped;
}

}  // namespace

bool IsValidUtf8(std::string_view text) {
  while (!text.empty()) {
    const auto [code_point, byte_count] = DecodeFirstCharacter(text);
    if (byte_count == 1 && code_point >= 0x80) return false;
    text.remove_prefix(byte_count);
  }
  return true;
}

bool ContainsControlCharacter(std::string_view text) {
  return EscapeControlCharacters(text) != text;
}

std::string EscapeControlCharacters(std::string_view text) { return EscapeExcept(text, ""); }

std::string EscapeMultilineText(std::string_view text) { return EscapeExcept(text, "\n\t"); }

}  // namespace tessera
