#include "common/system/resources/cgroups.h"

#include <fstream>

namespace tessera::sys {

std::vector<Cgroup> ListCgroups(const std::string& controller) {
  namespace fs = std::filesystem;
  std::vector<Cgroup> groups;
  std::ifstream membership_file("/proc/self/cgroup");
  for (std::string line; std::getline(membership_file, line);) {
    const bool is_v2 = line.starts_with("0::");
    if (!is_v2 && line.find(controller + ",") == std::string::npos &&
        line.find(controller + ":") == std::string::npos) {
      continue;
    }
    const fs::path root = fs::path("/sys/fs/cgroup") / (is_v2 ? "" : controller);
    for (fs::path group = line.substr(line.find(":/") + 2);; group = group.parent_path()) {
      groups.push_back({root / group, is_v2});
      if (!group.has_relative_path()) break;
    }
  }
  return groups;
}

}  // namespace tessera::sys
