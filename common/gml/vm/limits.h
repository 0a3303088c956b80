// Resource limits of the front end and the interpreter. docs/limits.md lists them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace tessera::gml {

// A file counts each time that it is included.
inline constexpr size_t kMaxSourceBytes = size_t{256} << 20;
// For a model, its buffers and a CSV file. Any other file has the limit of source text.
inline constexpr size_t kMaxDataFileBytes = size_t{4} << 30;
inline constexpr size_t kMaxIncludeDepth = 200;
// Distinct file names in #include directives, or before `image`, `model` and `column`. Each costs a
// search of the disk.
inline constexpr size_t kMaxFileNames = 10'000;
// Counts both the tokens in the source text and those that macro expansion produces.
inline constexpr size_t kMaxTokens = 32'000'000;
// The number of captured variables, summed over all functions.
inline constexpr size_t kMaxCaptures = 16'000'000;

struct ExecutionBudget {
  size_t max_memory_bytes;
  // A call costs as many steps as its function has instructions, and slow operators cost more.
  int64_t max_steps;
};

// The limits that --limit-factor multiplies.
class Limits {
 public:
  static constexpr double kMinFactor = 0.01;
  // With a larger memory limit, the 32-bit counts in a HeapObject could overflow.
  static constexpr double kMaxFactor = 64;

  constexpr Limits() = default;
  // Clamps `factor` to the valid range. 0, the value of an unset proto field, means 1.
  constexpr explicit Limits(double factor)
      : factor_(factor > 0 ? std::clamp(factor, kMinFactor, kMaxFactor) : 1) {}

  double factor() const { return factor_; }

  // For the main program. The step count is reset after each `render`.
  ExecutionBudget program_budget() const {
    return {ScaleLimit(1 << 30), static_cast<int64_t>(ScaleLimit(2e9))};
  }
  // For one call of a surface function.
  ExecutionBudget shader_budget() const {
    return {ScaleLimit(256 << 20), static_cast<int64_t>(ScaleLimit(2e8))};
  }
  // Per run of the program. It terminates an infinite loop that calls `render`.
  size_t max_render_calls() const { return ScaleLimit(10'000); }
  // The total for all textures of a program: the encoded files plus the decoded pixels.
  size_t max_texture_bytes() const { return ScaleLimit(1 << 30); }
  // The total for the meshes of all models of a program, and its columns.
  size_t max_data_bytes() const { return ScaleLimit(size_t{4} << 30); }

  size_t ScaleLimit(double default_limit) const {
    return static_cast<size_t>(default_limit * factor_);
  }

 private:
  double factor_ = 1;
};

// The end of the error message for each limit in `Limits`.
inline constexpr const char* kLimitFactorHint = "--limit-factor raises the limit";

inline double ToMebibytes(size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

}  // namespace tessera::gml
