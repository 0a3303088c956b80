#pragma once

#include <cstddef>
#include <string>

namespace tessera::sys {

// Returns `byte_count` (at most 256) cryptographically secure random bytes in hexadecimal.
std::string GenerateRandomHex(size_t byte_count);

}  // namespace tessera::sys
