#include "worker/runtime/asset_cache.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "common/base/compression.h"
#include "common/base/version.h"
#include "common/model/mesh_serialization.h"

namespace tessera::runtime {
namespace {

constexpr size_t kMaxSerializedBytes = size_t{64} << 30;

// Another version may import or serialize the same file differently.
std::string GetDiskKey(const proto::AssetInfo& info) {
  return fmt::format("{} {}", GetHandshakeVersion(), info.digest());
}

const char* GetTypeName(const proto::AssetInfo& info) {
  return info.type() == proto::AssetInfo::MESH ? "mesh" : "texture";
}

void InsertAsset(const std::string& digest, std::shared_ptr<const image::Texture> texture,
                 scene::SceneAssets& assets) {
  assets.textures[digest] = std::move(texture);
}

void InsertAsset(const std::string& digest, std::shared_ptr<const model::TriangleMesh> mesh,
                 scene::SceneAssets& assets) {
  assets.meshes[digest] = std::move(mesh);
}

}  // namespace

uint64_t AssetCache::CountCachedBytes() const {
  uint64_t cached_bytes = 0;
  for (const auto& [digest, entry] : entries_) cached_bytes += entry.memory_bytes;
  return cached_bytes;
}

uint64_t AssetCache::CountMissingBytes(const proto::AssetList& list) const {
  uint64_t missing_bytes = 0;
  for (const proto::AssetInfo& info : list.assets()) {
    if (!entries_.contains(info.digest())) missing_bytes += info.memory_bytes();
  }
  return missing_bytes;
}

absl::StatusOr<scene::SceneAssets> AssetCache::LoadAssets(const proto::AssetList& list,
                                                          Fetcher fetch) {
  TrimUnusedAssets(list, max_unused_bytes_);
  std::vector<uint32_t> missing_indices;
  for (int index = 0; index < list.assets_size(); ++index) {
    const proto::AssetInfo& info = list.assets(index);
    if (entries_.contains(info.digest())) continue;
    const std::optional<std::string> compressed = disk_cache_.Load(GetDiskKey(info));
    if (!compressed || !AddAsset(info, *compressed).ok()) missing_indices.push_back(index);
  }
  const auto add_fetched_asset = [&](uint32_t index, const std::string& compressed) {
    const proto::AssetInfo& info = list.assets(static_cast<int>(index));
    RETURN_IF_ERROR(AddContext(AddAsset(info, compressed), "cannot read a {}", GetTypeName(info)));
    spdlog::info("received a {} of {} bytes", GetTypeName(info), compressed.size());
    if (const absl::Status status = disk_cache_.Store(GetDiskKey(info), compressed); !status.ok()) {
      spdlog::warn("the disk cache is disabled: {}", GetMessage(status));
    }
    return absl::OkStatus();
  };
  if (!missing_indices.empty()) RETURN_IF_ERROR(fetch(missing_indices, add_fetched_asset));

  scene::SceneAssets assets;
  for (const proto::AssetInfo& info : list.assets()) {
    std::visit([&](const auto& asset) { InsertAsset(info.digest(), asset, assets); },
               entries_.at(info.digest()).asset);
  }
  return assets;
}

void AssetCache::EvictUnusedAssets(const proto::AssetList& kept_assets) {
  TrimUnusedAssets(kept_assets, 0);
}

absl::Status AssetCache::AddAsset(const proto::AssetInfo& info, const std::string& compressed) {
  const std::optional<std::string> bytes = Decompress(compressed, kMaxSerializedBytes);
  if (!bytes) return DataLossError("it is not zstd data");
  Asset asset;
  if (info.type() == proto::AssetInfo::MESH) {
    ASSIGN_OR_RETURN(model::TriangleMesh mesh, model::DeserializeMesh(*bytes, info.digest()));
    asset = std::make_shared<const model::TriangleMesh>(std::move(mesh));
  } else {
    ASSIGN_OR_RETURN(asset, image::Texture::Deserialize(*bytes, info.digest()));
  }
  entries_.try_emplace(info.digest(), Entry{std::move(asset), info.memory_bytes(), use_counter_});
  return absl::OkStatus();
}

void AssetCache::TrimUnusedAssets(const proto::AssetList& kept_assets, uint64_t max_bytes) {
  ++use_counter_;
  for (const proto::AssetInfo& info : kept_assets.assets()) {
    if (entries_.contains(info.digest())) entries_.at(info.digest()).last_use = use_counter_;
  }
  std::vector<std::pair<uint64_t, std::string>> unused_assets;  // the last use and the digest
  for (const auto& [digest, entry] : entries_) {
    const bool is_shared =
        std::visit([](const auto& asset) { return asset.use_count() > 1; }, entry.asset);
    if (!is_shared && entry.last_use < use_counter_) {
      unused_assets.emplace_back(entry.last_use, digest);
    }
  }
  std::ranges::sort(unused_assets, std::greater());
  uint64_t total_bytes = 0;
  for (const auto& [last_use, digest] : unused_assets) {
    total_bytes += entries_.at(digest).memory_bytes;
    if (total_bytes > max_bytes) entries_.erase(digest);
  }
}

}  // namespace tessera::runtime
