// The output of the preprocessor: tokens, and the table of their interned spellings.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/gml/frontend/lexer.h"

namespace tessera::gml {

class SymbolTable {
 public:
  // `text` must outlive the table.
  Symbol Intern(std::string_view text) {
    for (auto key = static_cast<uint32_t>(absl::HashOf(text));; ++key) {
      const auto [entry, is_new] = symbols_by_hash_.try_emplace(key, spellings_.size());
      if (is_new) spellings_.push_back(text);
      if (spellings_[entry->second] == text) return entry->second;
    }
  }

  std::string_view operator[](size_t symbol) const { return spellings_[symbol]; }
  size_t size() const { return spellings_.size(); }

 private:
  // Keyed by a 32-bit hash, because a million string keys would not fit in the CPU cache. On a
  // collision, the key is incremented.
  absl::flat_hash_map<uint32_t, Symbol> symbols_by_hash_;
  std::vector<std::string_view> spellings_;
};

struct Token {
  TokenKind kind;
  SourceOffset source_offset;
  // A number's bits or a Symbol. For an opening bracket, the index of the matching token, which
  // MatchBrackets sets.
  int64_t value = 0;
};

}  // namespace tessera::gml
