#include "common/base/escape.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

namespace tessera::test {
namespace {

TEST(Escape, EscapesEachKindOfControlCharacter) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {std::string(1, '\0'), R"(\x00)"},
      {"\x1B[2J", R"(\x1B[2J)"},
      {"\r\n\t", R"(\x0D\x0A\x09)"},
      {"\x7F", R"(\u007F)"},
      {"\xC2\x80\xC2\x85\xC2\x9B\xC2\x9F", R"(\u0080\u0085\u009B\u009F)"},
      {"\x80\x9B\x9F", R"(\x80\x9B\x9F)"},
      {"\u061C\u200E\u200F", R"(\u061C\u200E\u200F)"},
      {"\u2028\u2029", R"(\u2028\u2029)"},
      {"\u202A\u202E\u2066\u2069", R"(\u202A\u202E\u2066\u2069)"},
      {"\xC0\x9B", "\xC0\\x9B"},                   // overlong ESC
      {"\xE0\x82\x9B", "\xE0\\x82\\x9B"},          // overlong CSI
      {"\xE2\x9B", "\xE2\\x9B"},                   // truncated sequence
      {"\xED\xA0\x9B", "\xED\xA0\\x9B"},           // surrogate
      {"\xF7\xBF\xBF\x9B", "\xF7\xBF\xBF\\x9B"}};  // above U+10FFFF
  for (const auto& [text, expected] : cases) {
    EXPECT_TRUE(ContainsControlCharacter(text)) << expected;
    EXPECT_EQ(EscapeControlCharacters(text), expected);
    EXPECT_EQ(EscapeControlCharacters(expected), expected);
  }
}

TEST(Escape, PreservesPrintableText) {
  // Several of these have continuation bytes in the C1 range. The last is Latin-1.
  for (const char* text : {"", "a\\b c", "Ûlj€", "日本語", "مرحبا", "👩\u200D🎨", "caf\xE9"}) {
    EXPECT_FALSE(ContainsControlCharacter(text)) << text;
    EXPECT_EQ(EscapeControlCharacters(text), text);
  }
}

TEST(Escape, ValidatesUtf8) {
  for (const char* text : {"", "a\x7F", "é日👩"}) EXPECT_TRUE(IsValidUtf8(text)) << text;
  for (const char* text : {"caf\xE9", "\x80", "\xC0\x9B", "\xED\xA0\x9B", "\xF7\xBF\xBF\x9B"}) {
    EXPECT_FALSE(IsValidUtf8(text)) << text;
  }
}

TEST(Escape, PreservesOnlyNewlinesAndTabsInMultilineText) {
  EXPECT_EQ(EscapeMultilineText("a\n\tb\r\x1B"), "a\n\tb\\x0D\\x1B");
}

}  // namespace
}  // namespace tessera::test
