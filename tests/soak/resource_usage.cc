#include "tests/soak/resource_usage.h"

#include <absl/time/clock.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>

namespace tessera::test {
namespace {

namespace fs = std::filesystem;

ResourceUsage SampleUsage(const Process& process) {
  const fs::path directory = fmt::format("/proc/{}", process.pid());
  ResourceUsage usage = {.descriptor_count =
                             std::ranges::distance(fs::directory_iterator(directory / "fd"))};
  std::ifstream status(directory / "status");
  for (std::string token; status >> token;) {
    if (token == "RssAnon:") status >> usage.memory_kilobytes;
    if (token == "Threads:") status >> usage.thread_count;
  }
  return usage;
}

}  // namespace

ResourceUsage MeasureIdleUsage(const Process& process) {
  ResourceUsage minimum = SampleUsage(process);
  for (int i = 0; i < 10; ++i) {
    absl::SleepFor(absl::Milliseconds(20));
    const ResourceUsage sample = SampleUsage(process);
    minimum = {std::min(minimum.memory_kilobytes, sample.memory_kilobytes),
               std::min(minimum.descriptor_count, sample.descriptor_count),
               std::min(minimum.thread_count, sample.thread_count)};
  }
  return minimum;
}

int64_t GetDirectoryKilobytes(const fs::path& directory) {
  uint64_t bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  return static_cast<int64_t>(bytes / 1024);
}

}  // namespace tessera::test
