// Selects the instruction set for the C++ benchmarks, as common.sh does for the scripts.
#pragma once

#include <cstdlib>
#include <string>

namespace tessera::test {

// Returns the value of the environment variable SIMD, or "avx2" if it is not set.
inline std::string GetBenchmarkIsaName() {
  const char* const name = std::getenv("SIMD");  // NOLINT(concurrency-mt-unsafe)
  return name == nullptr ? "avx2" : name;
}

}  // namespace tessera::test
