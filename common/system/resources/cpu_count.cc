#include "common/system/resources/cpu_count.h"

#include <absl/strings/numbers.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <limits>

#include "common/system/environment.h"
#include "common/system/resources/cgroups.h"

namespace tessera::sys {
namespace {

int CountAffinityCores() {
  // One cpu_set_t holds 1024 CPUs, and Linux supports up to 8192.
  std::array<cpu_set_t, 8> mask = {};
  sched_getaffinity(0, sizeof(mask), mask.data());
  return std::max(CPU_COUNT_S(sizeof(mask), mask.data()), 1);
}

// Returns the smallest CPU quota of this process's cgroups in cores, or infinity if none is set.
double GetCgroupCpuQuota() {
  double core_count = std::numeric_limits<double>::infinity();
  for (const auto& [directory, is_v2] : ListCgroups("cpu")) {
    double quota = 0;  // Remains 0 if the file contains "max".
    double period = 0;
    if (is_v2) {
      std::ifstream(directory / "cpu.max") >> quota >> period;
    } else {
      std::ifstream(directory / "cpu.cfs_quota_us") >> quota;
      std::ifstream(directory / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) core_count = std::min(core_count, quota / period);
  }
  return core_count;
}

}  // namespace

int CountUsableCores() {
  auto core_count =
      static_cast<int>(std::min<double>(CountAffinityCores(), std::ceil(GetCgroupCpuQuota())));
  // Slurm may be configured not to confine a job to its cores. It sets SLURM_CPUS_PER_TASK only if
  // the job has --cpus-per-task.
  for (const char* name : {"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"}) {
    int allocated_count = 0;
    if (absl::SimpleAtoi(GetEnvironmentVariable(name), &allocated_count) && allocated_count > 0) {
      core_count = std::min(core_count, allocated_count);
    }
  }
  return core_count;
}

}  // namespace tessera::sys
