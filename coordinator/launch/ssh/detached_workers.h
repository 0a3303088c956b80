// Starts and stops workers that outlive the ssh session, for a long-running coordinator. Both
// functions print a status line for each host.
#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/rpc/worker_options.h"
#include "coordinator/launch/ssh/host_file.h"
#include "proto/credentials.pb.h"

namespace tessera::launch {

// Starts a worker on each of `hosts`, and fails if none has one afterwards. If `keep` is set,
// blocks and restarts lost workers until any process calls StopOnHosts. See LaunchConfig for
// `join_file`.
absl::Status LaunchOnHosts(std::vector<Host> hosts, proto::JoinFile join_file,
                           const rpc::WorkerOptions& options, bool keep);

// Stops the workers of `cluster_id`, or all if it is empty. Returns the number of hosts.
absl::StatusOr<size_t> StopOnHosts(const std::string& cluster_id);

}  // namespace tessera::launch
