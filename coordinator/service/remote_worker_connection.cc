#include "coordinator/service/remote_worker_connection.h"

#include <utility>

#include "common/rpc/transport.h"

namespace tessera::service {

void SentScenes::AddScene(const std::string& digest,
                          std::shared_ptr<const dispatch::ScenePackage> package) {
  const absl::MutexLock lock(&mutex_);
  packages_[digest] = std::move(package);
}

void SentScenes::RemoveScene(const std::string& digest) {
  const absl::MutexLock lock(&mutex_);
  packages_.erase(digest);
}

std::shared_ptr<const dispatch::ScenePackage> SentScenes::FindScene(
    const std::string& digest) const {
  const absl::MutexLock lock(&mutex_);
  return packages_.contains(digest) ? packages_.at(digest) : nullptr;
}

RemoteWorkerConnection::RemoteWorkerConnection(WorkerStream& stream, uint64_t connection_id,
                                               dispatch::ScenePackager& packager,
                                               SentScenes& sent_scenes)
    : stream_(stream),
      packager_(packager),
      sent_scenes_(sent_scenes),
      writer_thread_([this] { WriteQueuedItems(); }) {
  proto::CoordinatorMessage message;
  message.mutable_welcome()->set_connection_id(connection_id);
  send_queue_.Push(std::move(message));
}

void RemoteWorkerConnection::SendScene(std::shared_ptr<const job::HashedScene> scene) {
  send_queue_.Push(std::move(scene));
}

void RemoteWorkerConnection::EvictScene(const std::string& digest) {
  proto::CoordinatorMessage message;
  message.set_evict_scene(digest);
  send_queue_.Push(std::move(message));
}

void RemoteWorkerConnection::SendBatch(proto::Batch batch) {
  proto::CoordinatorMessage message;
  *message.mutable_batch() = std::move(batch);
  send_queue_.Push(std::move(message));
}

void RemoteWorkerConnection::CancelBatch(uint64_t batch_id) {
  proto::CoordinatorMessage message;
  message.set_cancel_batch(batch_id);
  send_queue_.Push(std::move(message));
}

void RemoteWorkerConnection::SendPing() {
  proto::CoordinatorMessage message;
  message.mutable_ping();
  send_queue_.Push(std::move(message));
}

void RemoteWorkerConnection::WriteQueuedItems() {
  while (const auto item = send_queue_.Pop()) {
    std::visit([this](const auto& alternative) { WriteItem(alternative); }, *item);
  }
}

// A write error is ignored: a broken stream also fails the next read, which removes the worker.
void RemoteWorkerConnection::WriteItem(const proto::CoordinatorMessage& message) {
  if (message.has_evict_scene()) sent_scenes_.RemoveScene(message.evict_scene());
  stream_.Write(message);
}

void RemoteWorkerConnection::WriteItem(const std::shared_ptr<const job::HashedScene>& scene) {
  const std::shared_ptr<const dispatch::ScenePackage> package = packager_.GetPackage(*scene);
  sent_scenes_.AddScene(scene->digest(), package);
  block_encoder_.ReserveSlots(package->blocks.size());
  for (auto block = package->blocks.begin(); block != package->blocks.end();) {
    proto::CoordinatorMessage message;
    proto::SceneChunk& chunk = *message.mutable_scene_chunk();
    for (size_t data_bytes = 0; data_bytes < rpc::kChunkBytes && block != package->blocks.end();) {
      data_bytes += (*chunk.add_blocks() = block_encoder_.EncodeBlock(*block++)).data().size();
    }
    chunk.set_digest(scene->digest());
    chunk.set_is_last(block == package->blocks.end());
    chunk.set_asset_list_block_count(package->asset_list_block_count);
    sent_scenes_.bytes_sent += message.ByteSizeLong();
    if (!stream_.Write(message)) return;
  }
}

}  // namespace tessera::service
