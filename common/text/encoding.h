// Handles the non-ASCII characters and line endings that editors and word processors write. Bytes
// that are not UTF-8 are interpreted as Windows-1252; no name or message depends on the encoding.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tessera::text {

// Removes a UTF-8 byte-order mark, and converts CRLF and CR line endings to LF.
void NormalizeText(std::string& text);

// Returns whether `text` starts with a UTF-16 byte-order mark, or has a NUL in its first two bytes.
bool IsUtf16(std::string_view text);
inline constexpr const char* kNotUtf8Message = "this file is UTF-16 or not text; save it as UTF-8";

// Return the length in bytes of the first character of `text` if it is a non-ASCII space or letter,
// respectively, and otherwise 0. Spaces include the non-breaking and zero-width ones.
size_t GetUnicodeSpaceLength(std::string_view text);
size_t GetUnicodeLetterLength(std::string_view text);

// Returns an error message for the first curly quote or typographic dash in `text`, if any.
std::optional<std::string_view> DiagnoseTypographicCharacter(std::string_view text);

}  // namespace tessera::text
