// Writes to a worker's gRPC stream from a dedicated thread, so that the dispatcher never blocks.
#pragma once

#include <absl/synchronization/mutex.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <variant>

#include "common/base/blocking_queue.h"
#include "common/rpc/block_deduplication.h"
#include "coordinator/dispatch/dispatcher.h"
#include "coordinator/dispatch/scene_package.h"
#include "proto/worker.pb.h"

namespace tessera::service {

using WorkerStream = grpc::ServerReaderWriter<proto::CoordinatorMessage, proto::WorkerMessage>;

// The scenes that one worker has, whose assets it may fetch. Thread-safe.
class SentScenes {
 public:
  void AddScene(const std::string& digest, std::shared_ptr<const dispatch::ScenePackage> package);
  void RemoveScene(const std::string& digest);
  // Returns null if the worker does not have the scene.
  std::shared_ptr<const dispatch::ScenePackage> FindScene(const std::string& digest) const;

  // The total size of the scenes and assets that were sent.
  std::atomic<uint64_t> bytes_sent = 0;

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const dispatch::ScenePackage>> packages_
      ABSL_GUARDED_BY(mutex_);
};

class RemoteWorkerConnection : public dispatch::WorkerConnection {
 public:
  // Sends the welcome message. The reference arguments must outlive the connection.
  RemoteWorkerConnection(WorkerStream& stream, uint64_t connection_id,
                         dispatch::ScenePackager& packager, SentScenes& sent_scenes);
  // Drops the queued messages, and waits for any write in progress.
  ~RemoteWorkerConnection() override { send_queue_.Close(); }

  void SendScene(std::shared_ptr<const job::HashedScene> scene) override;
  void EvictScene(const std::string& digest) override;
  void SendBatch(proto::Batch batch) override;
  void CancelBatch(uint64_t batch_id) override;
  void SendPing() override;
  uint64_t GetBytesSent() const override { return sent_scenes_.bytes_sent; }

 private:
  void WriteQueuedItems();
  void WriteItem(const proto::CoordinatorMessage& message);
  void WriteItem(const std::shared_ptr<const job::HashedScene>& scene);

  WorkerStream& stream_;
  dispatch::ScenePackager& packager_;
  SentScenes& sent_scenes_;
  rpc::BlockEncoder block_encoder_;
  // A scene is queued by reference, and serialized on the writer thread.
  BlockingQueue<std::variant<proto::CoordinatorMessage, std::shared_ptr<const job::HashedScene>>>
      send_queue_;
  std::jthread writer_thread_;
};

}  // namespace tessera::service
