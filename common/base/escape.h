// Makes untrusted text safe to display. The control characters are C0, DEL, C1 (as UTF-8, or as
// bytes outside any UTF-8 sequence), the bidirectional controls, and the line and paragraph
// separators.
#pragma once

#include <string>
#include <string_view>

namespace tessera {

// Returns false for a truncated or overlong sequence, a surrogate, or a code point above U+10FFFF.
bool IsValidUtf8(std::string_view text);

bool ContainsControlCharacter(std::string_view text);

// Replaces each C0 character or raw C1 byte with \xNN, and each other control character with
// \uNNNN. All other bytes are unchanged, so escaping the result again does not change it.
std::string EscapeControlCharacters(std::string_view text);

// Like EscapeControlCharacters, but preserves newlines and tabs. If `text` is a JSON document, the
// result is a JSON document with the same value.
std::string EscapeMultilineText(std::string_view text);

}  // namespace tessera
