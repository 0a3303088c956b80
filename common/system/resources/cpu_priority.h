// Lowers the scheduling priority of a background process.
#pragma once

namespace tessera::sys {

inline constexpr int kMaxNiceness = 19;

// Raises the niceness of the calling thread, and of threads that it starts later, to at least
// `niceness`.
void RaiseNiceness(int niceness);

// Sets the niceness of the scheduler autogroup, which contains every process of this session. Linux
// divides the processors among autogroups first, so RaiseNiceness alone yields nothing to other
// sessions. Does nothing if the kernel has no autogroups.
void SetAutogroupNiceness(int niceness);

}  // namespace tessera::sys
