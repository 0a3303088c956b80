// The caches that keep a worker from receiving data twice.

#include <gmock/gmock.h>

#include <chrono>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "common/base/compression.h"
#include "common/model/mesh_serialization.h"
#include "common/rpc/block_deduplication.h"
#include "tests/support/temp_directory.h"
#include "worker/runtime/asset_cache.h"
#include "worker/runtime/disk_cache.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;

TEST(DiskCache, EvictsLeastRecentlyUsedEntriesAndNoForeignFiles) {
  const TempDirectory directory;
  directory.WriteFile("notes.txt", std::string(100'000, 'x'));
  const std::string bytes(4000, 'x');
  runtime::DiskCache cache(directory.path(), 3 * 4096);
  for (const char* key : {"a", "b", "c"}) ASSERT_TRUE(cache.Store(key, bytes).ok());
  for (const fs::path& path : fs::directory_iterator(directory.path())) {
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  }
  EXPECT_EQ(cache.Load("a"), bytes);
  EXPECT_EQ(cache.Load("c"), bytes);
  ASSERT_TRUE(cache.Store("d", bytes).ok());
  ASSERT_TRUE(cache.Store("oversized", std::string(3 * 4096, 'x')).ok());

  for (const char* key : {"a", "c", "d"}) EXPECT_EQ(cache.Load(key), bytes) << key;
  for (const char* key : {"b", "oversized"}) EXPECT_FALSE(cache.Load(key)) << key;
  EXPECT_THAT(directory.ListFiles(), testing::Contains("notes.txt"));
}

TEST(DiskCache, IsDisabledInDirectoryThatOthersMayWrite) {
  const TempDirectory directory;
  runtime::DiskCache cache(directory / "parent/cache/", 1 << 20);
  ASSERT_TRUE(cache.Store("a", "bytes").ok());
  EXPECT_EQ(fs::status(directory / "parent/cache").permissions(), fs::perms::owner_all);
  fs::permissions(directory / "parent/cache", fs::perms::all);
  EXPECT_FALSE(cache.Load("a"));
  EXPECT_TRUE(absl::IsPermissionDenied(cache.Store("b", "bytes")));
}

TEST(AssetCache, LimitsOnlyUnusedAssets) {
  model::TriangleMesh mesh;
  mesh.positions = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}};
  mesh.triangles = {{0, 1, 2}};
  runtime::AssetCache cache({{}, 0}, /*max_unused_bytes=*/250);
  std::string fetched_digests;
  const auto load_mesh = [&](const std::string& digest) {
    proto::AssetList list;
    proto::AssetInfo& info = *list.add_assets();
    info.set_type(proto::AssetInfo::MESH);
    info.set_digest(digest);
    info.set_memory_bytes(100);
    const auto fetch = [&](std::span<const uint32_t> indices,
                           runtime::AssetCache::AssetCallback on_asset) {
      fetched_digests += digest;
      return on_asset(indices[0], Compress(model::SerializeMesh(mesh)));
    };
    return cache.LoadAssets(list, fetch).value();
  };

  const scene::SceneAssets used_assets = load_mesh("a");
  for (const char* digest : {"b", "c", "b", "d", "e", "a", "d", "c"}) load_mesh(digest);
  EXPECT_EQ(fetched_digests, "abcdec");
  cache.EvictUnusedAssets();
  EXPECT_EQ(cache.CountCachedBytes(), 100);
}

TEST(BlockDeduplication, RoundTripsWhileSlotsAreReused) {
  rpc::BlockEncoder encoder;
  rpc::BlockDecoder decoder;
  constexpr int kFrameCount = 600;
  int sent_block_count = 0;
  for (int frame = 0; frame < kFrameCount; ++frame) {
    const std::string bytes = std::string(rpc::kBlockBytes, 'x') + std::to_string(frame);
    std::vector<rpc::CompressedBlock> blocks;
    rpc::AppendBlocks(bytes, blocks);
    std::string received;
    for (const rpc::CompressedBlock& block : blocks) {
      const proto::Block message = encoder.EncodeBlock(block);
      ASSERT_LT(message.slot(), 256);
      sent_block_count += message.data().empty() ? 0 : 1;
      received += decoder.DecodeBlock(message).value();
    }
    ASSERT_EQ(received, bytes);
  }
  // The constant block is sent again each time that its slot is reused.
  EXPECT_EQ(sent_block_count, kFrameCount + 3);
  EXPECT_FALSE(rpc::BlockDecoder().DecodeBlock({}).ok());
}

}  // namespace
}  // namespace tessera::test
