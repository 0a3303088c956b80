// Measures the memory that a worker can allocate safely. Linux overcommits memory, so exceeding
// this amount invokes the OOM killer instead of failing an allocation.
#pragma once

#include <cstdint>

namespace tessera::sys {

// Returns the minimum of the machine's available memory and the unused parts of this process's
// cgroup limits and RLIMIT_AS.
uint64_t GetAvailableMemoryBytes();

}  // namespace tessera::sys
