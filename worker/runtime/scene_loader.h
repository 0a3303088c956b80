// Loads the assets of received scenes and deserializes them, on a thread of its own, so that a
// download delays no cancellation. A scene's batches are queued until it is loaded. Thread-safe.
#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "common/base/blocking_queue.h"
#include "proto/worker.pb.h"
#include "worker/runtime/asset_cache.h"
#include "worker/runtime/worker.h"

namespace tessera::runtime {

struct SerializedScene {
  std::string digest;
  proto::AssetList asset_list;
  std::string bytes;
};

class SceneLoader {
 public:
  // An AssetCache::Fetcher for the scene `scene_digest`. It returns kUnavailable only if the
  // connection has ended, in which case the coordinator requeues the batches.
  using Fetcher = std::function<absl::Status(const std::string& scene_digest,
                                             std::span<const uint32_t> asset_indices,
                                             AssetCache::AssetCallback on_asset)>;

  // `worker` and `asset_cache` must outlive the loader, and have no other user. `on_result`
  // receives the results of the batches that are not passed to `worker`.
  SceneLoader(Worker& worker, AssetCache& asset_cache, Fetcher fetch,
              Worker::ResultCallback on_result);

  // See the Worker methods with the same names.
  void AddScene(SerializedScene scene);
  void EvictScene(const std::string& digest);
  void SubmitBatch(const proto::Batch& batch);
  void CancelBatch(uint64_t batch_id);

 private:
  // A scene that `worker_` does not have yet. Each batch starts an attempt to load it, unless one
  // is in progress.
  struct PendingScene {
    std::shared_ptr<const SerializedScene> serialized;
    std::vector<proto::Batch> batches;
    bool is_loading = false;
  };

  void LoadScene(const SerializedScene& serialized);
  absl::StatusOr<scene::Scene> DeserializeScene(const SerializedScene& serialized);
  // Returns the shortfall if the assets in `list` do not fit in memory.
  std::optional<proto::OutOfMemory> CheckAssetMemory(const proto::AssetList& list);
  // Returns null if the scene has been evicted since it was queued.
  PendingScene* FindPendingScene(const SerializedScene& serialized)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Sends `result` for each queued batch of the scene.
  void RejectBatches(const SerializedScene& serialized, proto::BatchResult result);

  AssetCache& asset_cache_;
  const Fetcher fetch_;
  const Worker::ResultCallback on_result_;
  absl::Mutex mutex_;
  Worker& worker_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, PendingScene> pending_scenes_ ABSL_GUARDED_BY(mutex_);
  BlockingQueue<std::weak_ptr<const SerializedScene>> load_queue_;
  std::jthread loader_thread_;
};

}  // namespace tessera::runtime
