#include "common/text/spelling_suggestion.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace tessera::text {
namespace {

// Returns the case-insensitive edit distance from `a` to `b`. Transposing two adjacent characters
// counts as one edit.
size_t ComputeEditDistance(std::string_view a, std::string_view b) {
  const auto is_match = [&](size_t i, size_t j) {
    return absl::ascii_tolower(a[i - 1]) == absl::ascii_tolower(b[j - 1]);
  };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> previous_row = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    const std::vector<size_t> second_previous_row = std::exchange(previous_row, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min(
          {previous_row[j] + 1, row[j - 1] + 1, previous_row[j - 1] + (is_match(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && is_match(i, j - 1) && is_match(i - 1, j)) {
        row[j] = std::min(row[j], second_previous_row[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string SuggestSpelling(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr size_t kMaxLength = 64;
  std::string suggestion;
  size_t min_distance = (word.size() + 1) / 3 + 1;
  for (const std::string_view candidate : candidates) {
    if (std::max(word.size(), candidate.size()) > kMaxLength) continue;
    if (const size_t distance = ComputeEditDistance(word, candidate); distance < min_distance) {
      min_distance = distance;
      suggestion = fmt::format("; did you mean `{}`?", candidate);
    }
  }
  return suggestion;
}

}  // namespace tessera::text
