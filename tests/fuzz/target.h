// The entry point that each fuzz target defines, and shared checks. A target aborts if the code
// under test violates an invariant.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "common/base/status.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace tessera::fuzz {

inline std::string AsString(const uint8_t* data, size_t size) { return {data, data + size}; }

// What LLVMFuzzerTestOneInput returns to keep an input out of the corpus.
inline constexpr int kRejectedInput = -1;

// Returns whether `input` starts with $FUZZ_PREFIX, which confines a run to one file format.
inline bool HasRequiredPrefix(std::string_view input) {
  static const char* const prefix = std::getenv("FUZZ_PREFIX");  // NOLINT(concurrency-mt-unsafe)
  return prefix == nullptr || input.starts_with(prefix);
}

// Aborts if `message` is empty, or has a C0 control character other than a newline or a tab.
inline void CheckErrorMessage(std::string_view message) {
  TESSERA_CHECK(!message.empty());
  for (const unsigned char byte : message)
    TESSERA_CHECK(byte >= ' ' || byte == '\n' || byte == '\t');
}

}  // namespace tessera::fuzz
