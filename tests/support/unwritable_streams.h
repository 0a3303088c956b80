// Shell scripts that run a command with an output stream on which every write fails.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

namespace tessera::test {

struct UnwritableStreamCase {
  std::string script;
  // The message of the errno that a write sets.
  std::string reason;
};

// Returns cases in which `descriptor` is closed, is a full device and is a pipe with no reader.
inline std::vector<UnwritableStreamCase> MakeUnwritableStreamCases(const std::string& command,
                                                                   int descriptor) {
  return {
      {fmt::format("{} {}>&-", command, descriptor), "Bad file descriptor"},
      {fmt::format("{} {}>/dev/full", command, descriptor), "No space left on device"},
      {fmt::format("mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; rm pipe; {} {}>&4", command, descriptor),
       "Broken pipe"}};
}

}  // namespace tessera::test
