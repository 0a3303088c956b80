// The transfer of large files from a client to the coordinator, and of assets to workers.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "common/base/sha256.h"
#include "coordinator/client/asset_upload.h"
#include "tests/cluster/stored_jobs.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr size_t kTextureBytes = 3 * 640 * 640;  // more than one chunk

// Returns an incompressible PPM file.
std::string MakeNoiseTexture(uint32_t seed) {
  std::mt19937 generator(seed);
  std::string contents = "P6 640 640 255\n";
  for (size_t i = 0; i < kTextureBytes; ++i) contents += static_cast<char>(generator());
  return contents;
}

// Shows `texture_name` on a sphere that moves with the frame.
std::string MakeScene(const std::string& texture_name) {
  return fmt::format(R"(
    "{}" image /texture 1.0 1.0 1.0 point [ ]
    {{ /v /u /face texture u v texel 1.0 0.0 1.0 }} sphere time 0.0 2.0 translate
    1 90.0 24 18 "out.ppm" render)",
                     texture_name);
}

class AssetTransfer : public StoredJobs {
 protected:
  AssetTransfer() {
    temp_directory_.WriteFile("noise.ppm", MakeNoiseTexture(0));
    temp_directory_.WriteFile("scene.gml", MakeScene("noise.ppm"));
  }

  std::vector<std::string> ListStoredAssets() const {
    return fs::exists(temp_directory_ / "state/assets") ? temp_directory_.ListFiles("state/assets")
                                                        : std::vector<std::string>();
  }
  std::string ComputeFileDigest(const std::string& name) const {
    return ComputeSha256(temp_directory_.ReadContents(name));
  }
  // Each upload of a file replaces its inode.
  ino_t GetStoredInode(const std::string& name) const {
    struct stat attributes = {};
    const std::string path = temp_directory_ / ("state/assets/" + ComputeFileDigest(name));
    EXPECT_EQ(stat(path.c_str(), &attributes), 0) << name;
    return attributes.st_ino;
  }

  void ExpectJobEqualsLocalRender(const std::string& job_id, const Command& options = {}) const {
    ExpectExitStatus(0, {"wait", job_id, "--out-dir", "job" + job_id});
    EXPECT_EQ(ListFileDigests("job" + job_id), RenderLocalDigests(options));
  }
  // Renders scene.gml on the cluster, and returns the bytes that this sends to the worker "worker".
  double RenderAndCountBytes(const Command& options = {}) {
    const double bytes_before = FindWorker("worker").value().bytes_sent();
    fs::remove_all(temp_directory_ / "out");
    const ProcessResult result = StartRender("out", options)->Wait();
    EXPECT_EQ(result.exit_code, 0) << result.err;
    EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(options));
    return FindWorker("worker").value().bytes_sent() - bytes_before;
  }
};

TEST_F(AssetTransfer, JobsShareOneUploadUntilLastIsRemoved) {
  const std::string first_id = SubmitJob();
  const ino_t inode = GetStoredInode("noise.ppm");
  StartCoordinator();
  const std::string second_id = SubmitJob({"--size", "32x32"});
  EXPECT_EQ(GetStoredInode("noise.ppm"), inode);
  EXPECT_THAT(ListStoredAssets(), SizeIs(1));

  const auto worker = StartWorker("worker");
  ExpectJobEqualsLocalRender(first_id);
  ExpectExitStatus(0, {"remove", first_id});
  ExpectJobEqualsLocalRender(second_id, {"--size", "32x32"});
  EXPECT_THAT(ListStoredAssets(), SizeIs(1));
  ExpectExitStatus(0, {"remove", second_id});
  EXPECT_THAT(ListStoredAssets(), IsEmpty());
}

TEST_F(AssetTransfer, EachUserUploadsSharedFileWithinQuota) {
  SubmitJob();
  const ino_t inode = GetStoredInode("noise.ppm");
  AddUser("ann");
  ExpectExitStatus(0, {"user", "quota", "ann", "1MB"});
  EXPECT_THAT(ExpectExitStatus(1, {"submit", "scene.gml", "--join", "ann.json"}),
              HasSubstr("quota"));
  EXPECT_EQ(GetStoredInode("noise.ppm"), inode);

  // The quota has room for one copy, which both jobs use.
  ExpectExitStatus(0, {"user", "quota", "ann", "2MB"});
  SubmitJob({"--join", "ann.json"});
  EXPECT_NE(GetStoredInode("noise.ppm"), inode);
  SubmitJob({"--join", "ann.json"});
  EXPECT_THAT(ListStoredAssets(), SizeIs(1));
}

TEST_F(AssetTransfer, RepeatedAttachedJobTransfersNoAsset) {
  const auto worker = StartWorker("worker", {"--cache-size", "0"});
  EXPECT_GT(RenderAndCountBytes(), kTextureBytes);
  const ino_t inode = GetStoredInode("noise.ppm");
  EXPECT_LT(RenderAndCountBytes({"--frames", "1-3"}), 10'000);
  EXPECT_EQ(GetStoredInode("noise.ppm"), inode);
}

TEST_F(AssetTransfer, FailedSubmitStoresNothing) {
  EXPECT_THAT(ExpectExitStatus(1, {"submit", "scene.gml", "--limit-factor", "2"}),
              HasSubstr("--max-limit-factor"));
  EXPECT_THAT(ListStoredAssets(), IsEmpty());
  EXPECT_FALSE(FindJob("1"));
}

TEST_F(AssetTransfer, RejectsFileThatChangedAfterBundling) {
  proto::SourceBundle bundle;
  proto::SourceBundle::File& file = *bundle.add_files();
  file.set_name(temp_directory_ / "noise.ppm");
  file.set_digest(ComputeFileDigest("noise.ppm"));
  file.set_size_bytes(fs::file_size(file.name()));
  for (const std::string& contents : {MakeNoiseTexture(1), std::string("truncated")}) {
    temp_directory_.WriteFile("noise.ppm", contents);
    EXPECT_THAT(GetMessage(client::AssetUpload::Start(ReadJoinFile(), bundle).status()),
                HasSubstr("noise.ppm has changed"));
    EXPECT_THAT(ListStoredAssets(), IsEmpty());
  }
}

TEST_F(AssetTransfer, ResubmissionRepairsCorruptAsset) {
  auto worker = StartWorker("worker");
  ExpectJobEqualsLocalRender(SubmitJob());
  temp_directory_.WriteFile("state/assets/" + ComputeFileDigest("noise.ppm"), MakeNoiseTexture(1));
  EXPECT_THAT(ExpectExitStatus(1, {"wait", SubmitJob()}),
              HasSubstr("\"noise.ppm\" is missing or corrupt"));
  ExpectJobEqualsLocalRender(SubmitJob());
}

TEST_F(AssetTransfer, RestartedWorkerUsesOnlyIntactDiskCache) {
  const auto count_bytes_for_new_worker = [&] {
    const auto worker = StartWorker("worker", {"--cache-dir", "cache"});
    return RenderAndCountBytes();
  };
  EXPECT_GT(count_bytes_for_new_worker(), kTextureBytes);
  EXPECT_LT(count_bytes_for_new_worker(), 10'000);
  EXPECT_EQ(RunShell(temp_directory_, "stat -c %a cache cache/*").out, "700\n600\n");

  RunScript("printf corrupt | dd of=\"$(echo cache/*)\" bs=1 seek=600000 conv=notrunc");
  EXPECT_GT(count_bytes_for_new_worker(), kTextureBytes);
  EXPECT_LT(count_bytes_for_new_worker(), 10'000);
}

TEST_F(AssetTransfer, CameraMoveResendsNoSolids) {
  temp_directory_.WriteFile("scene.gml", R"(#include "std.ins"
    white matte surface apply /shader
    0 20000 { /i shader sphere 0.01 uscale
              i random apply i 30000 addi random apply i 60000 addi random apply translate }
    gather apply /spheres
    white [ time 0.5 -2.0 point 0.5 0.5 0.5 point 0.0 1.0 0.0 point camera ] spheres
    0 60.0 24 18 "out.ppm" render)");
  const auto worker = StartWorker("worker");
  EXPECT_GT(RenderAndCountBytes({"--frames", "1"}), 200'000);
  EXPECT_LT(RenderAndCountBytes({"--frames", "2"}), 100'000);
}

// Job 3 of the released store is paused. A comment makes its scene large.
TEST_F(AssetTransfer, MigratesLargeFilesOfReleasedStore) {
  coordinator_.reset();
  const std::string fixtures = GetSourceDirectory() / "tests/fixtures/v0.1.0";
  RunScript(
      fmt::format("rm -r state/jobs* && cp -r '{0}'/state/* state && cp '{0}'/scenes/* . &&"
                  "cp paused.gml scene.gml",
                  fixtures));
  RunSql("SELECT writefile('bundle', bundle) FROM inputs WHERE job = 3");
  proto::SourceBundle bundle;
  ASSERT_TRUE(bundle.ParseFromString(temp_directory_.ReadContents("bundle")));
  std::string& contents = *bundle.mutable_files(0)->mutable_contents();
  contents += "\n%" + std::string(100'000, 'x') + "\n";
  temp_directory_.WriteFile("bundle", bundle.SerializeAsString());
  RunSql("UPDATE inputs SET bundle = readfile('bundle') WHERE job = 3");

  for (int start_count = 0; start_count < 2; ++start_count) {
    StartCoordinator();
    EXPECT_THAT(ListStoredAssets(), ElementsAre(ComputeSha256(contents)));
  }
  EXPECT_LT(std::stoi(RunSql("SELECT max(length(bundle)) FROM inputs")), 50'000);
  const auto worker = StartWorker("worker");
  ExpectExitStatus(0, {"resume", "3"});
  ExpectJobEqualsLocalRender("3", {"--frames", "1-6"});
  ExpectExitStatus(0, {"remove", "3"});
  EXPECT_THAT(ListStoredAssets(), IsEmpty());
}

}  // namespace
}  // namespace tessera::test
