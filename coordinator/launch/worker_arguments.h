// The options that every launcher passes on to its workers.
#pragma once

#include <string>
#include <vector>

#include "common/rpc/worker_options.h"

namespace tessera::launch {

// The result does not set the thread count, which depends on the host.
inline std::vector<std::string> MakeWorkerArguments(const rpc::WorkerOptions& options) {
  std::vector<std::string> arguments = {"--simd", options.simd_isa};
  if (options.when_idle) arguments.emplace_back("--when-idle");
  if (!options.hours.empty()) arguments.insert(arguments.end(), {"--hours", options.hours});
  return arguments;
}

}  // namespace tessera::launch
