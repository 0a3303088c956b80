#include "worker/runtime/scene_loader.h"

#include <stop_token>
#include <utility>

#include "common/system/resources/available_memory.h"

namespace tessera::runtime {
namespace {

// A worker that loads no scene for this long frees its unused assets.
constexpr absl::Duration kAssetIdleTimeout = absl::Minutes(5);
// Reading the available memory costs more than loading assets of this size risks.
constexpr uint64_t kMaxUncheckedBytes = 32 << 20;

}  // namespace

SceneLoader::SceneLoader(Worker& worker, AssetCache& asset_cache, Fetcher fetch,
                         Worker::ResultCallback on_result)
    : asset_cache_(asset_cache),
      fetch_(std::move(fetch)),
      on_result_(std::move(on_result)),
      worker_(worker),
      loader_thread_([this](const std::stop_token& stop) {
        const std::stop_callback close_queue(stop, [this] { load_queue_.Close(); });
        while (!stop.stop_requested()) {
          if (const auto queued = load_queue_.Pop(kAssetIdleTimeout)) {
            if (const auto serialized = queued->lock()) LoadScene(*serialized);
          } else if (!stop.stop_requested()) {
            asset_cache_.EvictUnusedAssets();
          }
        }
      }) {}

void SceneLoader::AddScene(SerializedScene scene) {
  const auto serialized = std::make_shared<const SerializedScene>(std::move(scene));
  const absl::MutexLock lock(&mutex_);
  pending_scenes_.try_emplace(serialized->digest, PendingScene{serialized});
}

void SceneLoader::EvictScene(const std::string& digest) {
  const absl::MutexLock lock(&mutex_);
  pending_scenes_.erase(digest);
  worker_.EvictScene(digest);
}

void SceneLoader::SubmitBatch(const proto::Batch& batch) {
  const absl::MutexLock lock(&mutex_);
  const auto entry = pending_scenes_.find(batch.scene_digest());
  if (entry == pending_scenes_.end()) return worker_.SubmitBatch(batch);
  PendingScene& pending = entry->second;
  pending.batches.push_back(batch);
  if (!std::exchange(pending.is_loading, true)) load_queue_.Push(pending.serialized);
}

void SceneLoader::CancelBatch(uint64_t batch_id) {
  const auto has_id = [&](const proto::Batch& batch) { return batch.id() == batch_id; };
  const absl::MutexLock lock(&mutex_);
  for (auto& [digest, pending] : pending_scenes_) {
    if (std::erase_if(pending.batches, has_id) > 0) {
      return on_result_(MakeCancelledResult(batch_id));
    }
  }
  worker_.CancelBatch(batch_id);
}

void SceneLoader::LoadScene(const SerializedScene& serialized) {
  proto::BatchResult rejection;
  if (const auto out_of_memory = CheckAssetMemory(serialized.asset_list)) {
    *rejection.mutable_out_of_memory() = *out_of_memory;
    return RejectBatches(serialized, std::move(rejection));
  }
  absl::StatusOr<scene::Scene> scene = DeserializeScene(serialized);
  if (absl::IsUnavailable(scene.status())) return;
  if (!scene.ok()) {
    rejection.set_error(GetMessage(scene.status()));
    return RejectBatches(serialized, std::move(rejection));
  }

  const absl::MutexLock lock(&mutex_);
  const PendingScene* const pending = FindPendingScene(serialized);
  if (pending == nullptr) return;
  worker_.AddScene(serialized.digest, std::make_shared<const scene::Scene>(*std::move(scene)));
  for (const proto::Batch& batch : pending->batches) worker_.SubmitBatch(batch);
  pending_scenes_.erase(serialized.digest);
}

absl::StatusOr<scene::Scene> SceneLoader::DeserializeScene(const SerializedScene& serialized) {
  const auto fetch = [&](std::span<const uint32_t> indices, AssetCache::AssetCallback on_asset) {
    return fetch_(serialized.digest, indices, on_asset);
  };
  ASSIGN_OR_RETURN(const scene::SceneAssets assets,
                   asset_cache_.LoadAssets(serialized.asset_list, fetch));
  return scene::DeserializeScene(serialized.bytes, assets.textures, assets.meshes);
}

std::optional<proto::OutOfMemory> SceneLoader::CheckAssetMemory(const proto::AssetList& list) {
  const uint64_t required_bytes = asset_cache_.CountMissingBytes(list);
  if (required_bytes <= kMaxUncheckedBytes || required_bytes <= sys::GetAvailableMemoryBytes()) {
    return std::nullopt;
  }
  asset_cache_.EvictUnusedAssets(list);
  const uint64_t available_bytes = sys::GetAvailableMemoryBytes();
  if (required_bytes <= available_bytes) return std::nullopt;
  // The memory of the cached assets is usable once the scenes of other jobs are evicted.
  uint64_t list_bytes = 0;
  for (const proto::AssetInfo& info : list.assets()) list_bytes += info.memory_bytes();
  proto::OutOfMemory out_of_memory;
  out_of_memory.set_required_bytes(list_bytes);
  out_of_memory.set_usable_bytes(available_bytes + asset_cache_.CountCachedBytes());
  return out_of_memory;
}

SceneLoader::PendingScene* SceneLoader::FindPendingScene(const SerializedScene& serialized) {
  const auto entry = pending_scenes_.find(serialized.digest);
  const bool is_pending =
      entry != pending_scenes_.end() && entry->second.serialized.get() == &serialized;
  return is_pending ? &entry->second : nullptr;
}

void SceneLoader::RejectBatches(const SerializedScene& serialized, proto::BatchResult result) {
  const absl::MutexLock lock(&mutex_);
  PendingScene* const pending = FindPendingScene(serialized);
  if (pending == nullptr) return;
  pending->is_loading = false;
  for (const proto::Batch& batch : std::exchange(pending->batches, {})) {
    result.set_id(batch.id());
    on_result_(result);
  }
}

}  // namespace tessera::runtime
