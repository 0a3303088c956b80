#include "coordinator/dispatch/scene_package.h"

#include "common/base/compression.h"
#include "common/model/mesh_serialization.h"
#include "common/model/mesh_validation.h"

namespace tessera::dispatch {
namespace {

proto::AssetList ListAssets(const scene::SceneAssets& assets) {
  proto::AssetList list;
  const auto add_asset = [&](proto::AssetInfo::Type type, const std::string& digest,
                             size_t memory_bytes) {
    proto::AssetInfo& asset = *list.add_assets();
    asset.set_type(type);
    asset.set_digest(digest);
    asset.set_memory_bytes(memory_bytes);
  };
  for (const auto& [digest, texture] : assets.textures) {
    add_asset(proto::AssetInfo::TEXTURE, digest, texture->GetMemoryBytes());
  }
  for (const auto& [digest, mesh] : assets.meshes) {
    add_asset(proto::AssetInfo::MESH, digest, model::GetMemoryBytes(*mesh));
  }
  return list;
}

}  // namespace

std::shared_ptr<const ScenePackage> ScenePackager::GetPackage(const job::HashedScene& scene) {
  return *packages_.GetOrCreate(scene.digest(), [&] {
    auto package = std::make_shared<ScenePackage>();
    package->assets = scene::CollectAssets(scene.scene());
    package->asset_list = ListAssets(package->assets);
    rpc::AppendBlocks(package->asset_list.SerializeAsString(), package->blocks);
    package->asset_list_block_count = package->blocks.size();
    rpc::AppendBlocks(scene::SerializeScene(scene.scene()), package->blocks);
    return package;
  });
}

std::shared_ptr<const AssetData> ScenePackager::AcquireAssetData(const std::string& digest) {
  return *asset_data_.GetOrCreate(digest, [] { return std::make_shared<const AssetData>(); });
}

const std::string& AssetData::GetBytes(const ScenePackage& package,
                                       const proto::AssetInfo& asset) const {
  std::call_once(serialization_flag_, [&] {
    bytes_ = Compress(asset.type() == proto::AssetInfo::MESH
                          ? model::SerializeMesh(*package.assets.meshes.at(asset.digest()))
                          : package.assets.textures.at(asset.digest())->Serialize());
  });
  return bytes_;
}

}  // namespace tessera::dispatch
