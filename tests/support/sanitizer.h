#pragma once

namespace tessera::test {

// Whether the programs are built with AddressSanitizer, which rules out RLIMIT_AS and LD_PRELOAD:
// it reserves terabytes of address space, and must be the first library to replace malloc.
#ifdef TESSERA_SANITIZE
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

}  // namespace tessera::test
