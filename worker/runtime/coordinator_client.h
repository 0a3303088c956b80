// Connects a Worker to a coordinator over gRPC.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "common/base/status.h"
#include "proto/credentials.pb.h"
#include "worker/runtime/asset_cache.h"
#include "worker/runtime/worker.h"

namespace tessera::runtime {

// Creates the Worker for one connection.
using WorkerFactory =
    std::function<absl::StatusOr<std::unique_ptr<Worker>>(Worker::ResultCallback)>;

// The program's part in each connection.
struct ConnectionDelegate {
  // Called several times a second, by one thread at a time.
  std::function<proto::Availability()> poll_availability = [] { return proto::AVAILABLE; };
  std::function<void()> on_connected = [] {};
  // Called when a connection fails or ends. Batches may still be rendering.
  std::function<void(const absl::Status& status)> on_disconnected = [](const absl::Status&) {};
};

// Renders batches for the coordinator of `join_file`, and reconnects whenever the connection is
// lost. Returns an error only if it is not retryable. When `stop` is requested, asks the
// coordinator to requeue the in-flight batches, and returns after it has closed the stream.
absl::Status RunWorkerLoop(const proto::JoinFile& join_file, const std::string& name,
                           const WorkerFactory& make_worker, AssetCache& asset_cache,
                           const std::stop_token& stop, const ConnectionDelegate& delegate = {});

// Blocks until the coordinator has had no running job, or has been unreachable, for `seconds`.
void WaitForEmptyQueue(const proto::JoinFile& join_file, double seconds);

}  // namespace tessera::runtime
