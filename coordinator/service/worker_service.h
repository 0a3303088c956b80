// Implements the workers' gRPC service, which proto/worker.proto specifies.
#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "coordinator/dispatch/dispatcher.h"
#include "coordinator/dispatch/scene_package.h"
#include "coordinator/dispatch/transfer_gate.h"
#include "coordinator/execution/job_manager.h"
#include "coordinator/service/remote_worker_connection.h"
#include "proto/worker.grpc.pb.h"

namespace tessera::service {

class WorkerService : public proto::Tiles::Service {
 public:
  WorkerService(const execution::JobManager& job_manager, dispatch::Dispatcher& dispatcher,
                std::string worker_secret)
      : job_manager_(job_manager),
        dispatcher_(dispatcher),
        worker_secret_(std::move(worker_secret)) {}

  grpc::Status Work(grpc::ServerContext* context, WorkerStream* stream) override;
  grpc::Status FetchAssets(grpc::ServerContext* context, const proto::AssetRequest* request,
                           grpc::ServerWriter<proto::AssetChunk>* stream) override;
  grpc::Status Invite(grpc::ServerContext* context, const proto::EmptyPayload* request,
                      proto::WorkerCredentials* response) override;
  grpc::Status GetQueueStatus(grpc::ServerContext* context, const proto::EmptyPayload* request,
                              proto::QueueStatus* response) override;

 private:
  // Passes the worker's messages to the dispatcher. Returns OK after a graceful shutdown.
  absl::Status ReadMessages(WorkerStream& stream, schedule::WorkerId worker_id);
  uint64_t AddConnection(std::shared_ptr<SentScenes> sent_scenes);
  void RemoveConnection(uint64_t connection_id);
  // Returns null if the connection has ended.
  std::shared_ptr<SentScenes> FindConnection(uint64_t connection_id);

  const execution::JobManager& job_manager_;
  dispatch::Dispatcher& dispatcher_;
  const std::string worker_secret_;
  dispatch::ScenePackager packager_;
  dispatch::TransferGate transfer_gate_;
  absl::Mutex mutex_;
  std::map<uint64_t, std::shared_ptr<SentScenes>> connections_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_connection_id_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tessera::service
