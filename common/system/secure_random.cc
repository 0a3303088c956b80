#include "common/system/secure_random.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdint>
#include <vector>

#include "common/base/status.h"

namespace tessera::sys {

std::string GenerateRandomHex(size_t byte_count) {
  std::vector<uint8_t> bytes(byte_count);
  TESSERA_CHECK(getentropy(bytes.data(), bytes.size()) == 0);
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace tessera::sys
