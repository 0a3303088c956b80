// A scene in the form in which remote workers receive it. Local mode never creates one.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/base/weak_cache.h"
#include "common/rpc/block_deduplication.h"
#include "common/scene/serialization.h"
#include "coordinator/job/render_request.h"
#include "proto/worker.pb.h"

namespace tessera::dispatch {

// Immutable. As in proto::SceneChunk, the first blocks contain `asset_list`.
struct ScenePackage {
  scene::SceneAssets assets;
  proto::AssetList asset_list;
  std::vector<rpc::CompressedBlock> blocks;
  uint32_t asset_list_block_count = 0;
};

// The compressed serialization of one asset, which its first reader creates. Thread-safe.
class AssetData {
 public:
  // `asset` must be in `package.asset_list`, and have the digest that this was acquired for.
  const std::string& GetBytes(const ScenePackage& package, const proto::AssetInfo& asset) const;

 private:
  mutable std::once_flag serialization_flag_;
  mutable std::string bytes_;
};

// Serializes each scene and asset once for all the workers that need it at one time. Thread-safe.
class ScenePackager {
 public:
  std::shared_ptr<const ScenePackage> GetPackage(const job::HashedScene& scene);
  std::shared_ptr<const AssetData> AcquireAssetData(const std::string& digest);

 private:
  WeakCache<ScenePackage> packages_;
  WeakCache<AssetData> asset_data_;
};

}  // namespace tessera::dispatch
