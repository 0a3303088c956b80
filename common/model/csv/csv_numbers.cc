#include "common/model/csv/csv_numbers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "common/model/formats/text_scanner.h"
#include "common/text/encoding.h"

namespace tessera::model {
namespace {

// Replaces the non-ASCII spaces, apostrophes and minus signs, and removes surrounding spaces.
std::string ConvertToAscii(std::string_view cell) {
  std::string text;
  while (!cell.empty()) {
    const size_t space_length = text::GetUnicodeSpaceLength(cell);
    text += space_length > 0 ? ' ' : cell.front();
    cell.remove_prefix(std::max<size_t>(space_length, 1));
  }
  absl::StrReplaceAll({{"\u2212", "-"}, {"\u2019", "'"}}, &text);
  absl::StripAsciiWhitespace(&text);
  return text;
}

// Removes the separators from a leading integer such as 12,345,678.
void RemoveGroupSeparators(std::string& text, char separator) {
  const size_t first_digit = std::min(text.find_first_not_of("+-"), text.size());
  const auto count_digits = [&](size_t offset) {
    return std::min(text.find_first_not_of("0123456789", offset), text.size()) - offset;
  };
  const size_t leading_count = count_digits(first_digit);
  if (leading_count < 1 || leading_count > 3 || text[first_digit] == '0') return;
  size_t end = first_digit + leading_count;
  const char used = text[end];
  if (used != separator && used != ' ' && used != '\'') return;
  while (text[end] == used && count_digits(end + 1) == 3) end += 4;
  // A number with an exponent has no groups.
  if (text.find_first_of("eE") != std::string::npos) return;
  const auto integer_end = text.begin() + end;
  text.erase(std::remove(text.begin(), integer_end, used), integer_end);
}

std::optional<double> ParseLocalized(std::string text, char decimal_separator,
                                     char group_separator) {
  RemoveGroupSeparators(text, group_separator);
  if (text.find(group_separator) != std::string::npos) return std::nullopt;
  std::ranges::replace(text, decimal_separator, '.');
  const std::optional<double> value = ParseNumber<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

}  // namespace

CellValues ParseCell(std::string_view cell) {
  const bool is_ascii = std::ranges::all_of(cell, absl::ascii_isgraph);
  const std::string text = is_ascii ? std::string(cell) : ConvertToAscii(cell);
  return {ParseLocalized(text, '.', ','), ParseLocalized(text, ',', '.')};
}

}  // namespace tessera::model
