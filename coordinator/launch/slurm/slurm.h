// Runs workers as a Slurm job array with one task per worker, so that a node failure ends only one
// task, and each task is scheduled independently. Both functions print their results.
#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/rpc/worker_options.h"
#include "proto/credentials.pb.h"

namespace tessera::launch {

struct SlurmOptions {
  int node_count = 1;
  int idle_seconds = 300;
  std::vector<std::string> sbatch_arguments;
};

// `join_file` has the worker secret. The nodes must share this machine's home directory.
absl::Status LaunchOnSlurm(const SlurmOptions& options, const rpc::WorkerOptions& worker_options,
                           const proto::JoinFile& join_file);

// Cancels the job arrays of `cluster_id`, or all if it is empty. Returns the number of arrays.
absl::StatusOr<size_t> StopOnSlurm(const std::string& cluster_id);

}  // namespace tessera::launch
