#include "common/system/resources/available_memory.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>

#include "common/system/resources/cgroups.h"

namespace tessera::sys {
namespace {

// Returns the number that follows `key` in the file at `path`, or 0 if there is none.
uint64_t ReadCounter(const std::filesystem::path& path, std::string_view key) {
  std::ifstream file(path);
  uint64_t value = 0;
  for (std::string word; file >> word && !(word == key && file >> value);) {
  }
  return value;
}

uint64_t GetHeadroom(uint64_t limit, uint64_t used) { return limit - std::min(limit, used); }

}  // namespace

uint64_t GetAvailableMemoryBytes() {
  rlimit address_space = {};
  getrlimit(RLIMIT_AS, &address_space);
  uint64_t bytes = std::min(
      ReadCounter("/proc/meminfo", "MemAvailable:") * 1024,
      GetHeadroom(address_space.rlim_cur, ReadCounter("/proc/self/status", "VmSize:") * 1024));
  for (const auto& [directory, is_v2] : ListCgroups("memory")) {
    uint64_t limit = 0;  // Remains 0 if the file contains "max".
    std::ifstream(directory / (is_v2 ? "memory.max" : "memory.limit_in_bytes")) >> limit;
    // The page cache also counts against the limit, but the kernel can reclaim it.
    const uint64_t used = ReadCounter(directory / "memory.stat", is_v2 ? "anon" : "total_rss");
    if (limit > 0) bytes = std::min(bytes, GetHeadroom(limit, used));
  }
  return bytes;
}

}  // namespace tessera::sys
