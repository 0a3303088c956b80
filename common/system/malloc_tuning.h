// Tunes glibc's malloc. Call these functions before starting any thread.
#pragma once

#include <malloc.h>

namespace tessera::sys {
// NOLINTBEGIN(concurrency-mt-unsafe)

// By default the threshold grows to 32 MiB, so blocks that one stage of a large scene has freed
// stay in the arenas, and add to the next stage's memory use.
inline void SetMmapThreshold() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

// By default malloc creates eight arenas per core. In a long-running process with short-lived
// threads, each arena grows to the peak size of any.
inline void SetMaxMallocArenas(int count) { mallopt(M_ARENA_MAX, count); }

// NOLINTEND(concurrency-mt-unsafe)
}  // namespace tessera::sys
