// Suggests a correction for a misspelled name.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tessera::text {

// Returns "; did you mean `...`?" for the element of `candidates` with the smallest edit distance
// from `word`, or an empty string if each distance exceeds about a third of the length of `word`.
std::string SuggestSpelling(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace tessera::text
