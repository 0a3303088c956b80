// The settings and limits of a worker, which the coordinator and the launchers also use.
#pragma once

#include <array>
#include <string>

namespace tessera::rpc {

inline constexpr int kMaxWorkerThreads = 4096;

// The valid values of WorkerOptions::simd_isa, on any processor.
inline constexpr std::array kSimdIsaNames = {"auto", "avx512", "avx2", "sse4", "neon"};

struct WorkerOptions {
  int thread_count = 0;  // 0 selects sys::CountUsableCores().
  std::string simd_isa = "auto";
  bool compress_strips = false;
  // The values of --when-idle and --hours (common/text/hour_range.h). An empty `hours` means all
  // day.
  bool when_idle = false;
  std::string hours;
};

}  // namespace tessera::rpc
