// Locates the cgroups through which a service manager, Slurm or a container limits this process.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tessera::sys {

struct Cgroup {
  std::filesystem::path directory;
  bool is_v2;  // Versions 1 and 2 use different file names.
};

// Returns this process's cgroups for `controller`, such as "cpu", and all their ancestors.
std::vector<Cgroup> ListCgroups(const std::string& controller);

}  // namespace tessera::sys
