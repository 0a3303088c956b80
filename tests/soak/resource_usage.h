// Measures the resource usage of a process, from /proc, and the size of a directory.
#pragma once

#include <cstdint>
#include <filesystem>

#include "tests/support/process.h"

namespace tessera::test {

struct ResourceUsage {
  // RssAnon, which excludes the mapped executable and libraries.
  int64_t memory_kilobytes;
  int64_t descriptor_count;
  int64_t thread_count;
};

// Returns the minimum of each field over 0.2 s, which excludes connections that are closing.
ResourceUsage MeasureIdleUsage(const Process& process);

int64_t GetDirectoryKilobytes(const std::filesystem::path& directory);

}  // namespace tessera::test
