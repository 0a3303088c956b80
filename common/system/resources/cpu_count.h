#pragma once

namespace tessera::sys {

// Returns the number of logical CPUs that this process may use: the minimum of its affinity mask,
// its cgroup quotas and its Slurm allocation.
int CountUsableCores();

}  // namespace tessera::sys
