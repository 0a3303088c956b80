// A worker's textures and meshes: decoded in memory, and serialized on disk. It outlasts the
// connections to the coordinator. Not thread-safe.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>

#include "common/base/status.h"
#include "common/scene/serialization.h"
#include "proto/worker.pb.h"
#include "worker/runtime/disk_cache.h"

namespace tessera::runtime {

class AssetCache {
 public:
  static constexpr uint64_t kDefaultMaxUnusedBytes = uint64_t{512} << 20;

  // Receives the compressed serialization of the asset at `asset_index` of a proto::AssetList.
  using AssetCallback =
      absl::FunctionRef<absl::Status(uint32_t asset_index, const std::string& compressed)>;
  // Downloads each of `asset_indices`, and passes it to `on_asset`. Returns the first error.
  using Fetcher = absl::FunctionRef<absl::Status(std::span<const uint32_t> asset_indices,
                                                 AssetCallback on_asset)>;

  // `max_unused_bytes` limits the memory of the assets that no scene uses.
  explicit AssetCache(DiskCache disk_cache = {{}, 0},
                      uint64_t max_unused_bytes = kDefaultMaxUnusedBytes)
      : disk_cache_(std::move(disk_cache)), max_unused_bytes_(max_unused_bytes) {}

  uint64_t CountCachedBytes() const;
  // Returns the memory that LoadAssets(list) would allocate.
  uint64_t CountMissingBytes(const proto::AssetList& list) const;
  // Returns every asset of `list`: from memory, else from disk, else through `fetch`.
  absl::StatusOr<scene::SceneAssets> LoadAssets(const proto::AssetList& list, Fetcher fetch);
  // Frees the memory of the assets that no scene uses, except those in `kept_assets`.
  void EvictUnusedAssets(const proto::AssetList& kept_assets = {});

 private:
  using Asset = std::variant<std::shared_ptr<const image::Texture>,
                             std::shared_ptr<const model::TriangleMesh>>;
  struct Entry {
    Asset asset;
    uint64_t memory_bytes;
    uint64_t last_use;  // a value of use_counter_
  };

  absl::Status AddAsset(const proto::AssetInfo& info, const std::string& compressed);
  // Evicts unused assets in LRU order, until the rest of them have at most `max_bytes`. Those in
  // `kept_assets` count as used.
  void TrimUnusedAssets(const proto::AssetList& kept_assets, uint64_t max_bytes);

  DiskCache disk_cache_;
  const uint64_t max_unused_bytes_;
  absl::flat_hash_map<std::string, Entry> entries_;  // by digest
  uint64_t use_counter_ = 0;
};

}  // namespace tessera::runtime
