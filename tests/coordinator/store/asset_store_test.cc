#include "coordinator/store/asset_store.h"

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "common/base/sha256.h"
#include "tests/support/temp_directory.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr job::UserId kAnn = 1;
constexpr job::UserId kBob = 2;

proto::SourceBundle MakeBundle(const std::string& contents) {
  proto::SourceBundle bundle;
  proto::SourceBundle::File& file = *bundle.add_files();
  file.set_digest(ComputeSha256(contents));
  file.set_size_bytes(contents.size());
  return bundle;
}

class AssetStoreTest : public testing::Test {
 protected:
  std::unique_ptr<store::AssetStore::Upload> BeginUpload(job::UserId user_id,
                                                         const std::string& contents) {
    return store_.BeginUpload(user_id, {{ComputeSha256(contents), contents.size()}}).value();
  }

  // Adds a job with one file. Returns whether the store asked for the file's contents.
  bool UploadJob(uint32_t job_id, job::UserId user_id, const std::string& contents) {
    const auto upload = BeginUpload(user_id, contents);
    EXPECT_TRUE(upload->ReceiveFiles([&] { return contents; }).ok());
    EXPECT_TRUE(store_.AddJob(job_id, user_id, MakeBundle(contents)).ok());
    return !upload->missing_indices().empty();
  }

  std::vector<std::string> ListFiles() const { return directory_.ListFiles("assets"); }

  TempDirectory directory_;
  store::AssetStore store_{directory_ / "assets"};
};

TEST_F(AssetStoreTest, DeletesSharedFileWithLastJob) {
  EXPECT_TRUE(UploadJob(1, kAnn, "mesh"));
  EXPECT_FALSE(UploadJob(2, kAnn, "mesh"));
  EXPECT_EQ(store_.GetUserBytes(kAnn), 4);
  store_.RemoveJob(1);
  EXPECT_THAT(ListFiles(), ElementsAre(ComputeSha256("mesh")));
  store_.RemoveJob(2);
  EXPECT_THAT(ListFiles(), IsEmpty());
  EXPECT_EQ(store_.GetUserBytes(kAnn), 0);
}

TEST_F(AssetStoreTest, RequiresUploadFromEachUser) {
  UploadJob(1, kAnn, "mesh");
  EXPECT_FALSE(store_.AddJob(2, kBob, MakeBundle("mesh")).ok());
  {
    const auto unfinished_upload = BeginUpload(kBob, "mesh");
    EXPECT_FALSE(store_.AddJob(2, kBob, MakeBundle("mesh")).ok());
  }
  EXPECT_EQ(store_.CountAddedBytes(kAnn, {{ComputeSha256("mesh"), 4}}), 0);
  EXPECT_EQ(store_.CountAddedBytes(kBob, {{ComputeSha256("mesh"), 4}}), 4);

  EXPECT_TRUE(UploadJob(2, kBob, "mesh"));
  EXPECT_EQ(store_.GetUserBytes(kBob), 4);
  store_.RemoveJob(1);
  EXPECT_THAT(ListFiles(), ElementsAre(ComputeSha256("mesh")));
  EXPECT_FALSE(store_.AddJob(3, kAnn, MakeBundle("mesh")).ok());
}

TEST_F(AssetStoreTest, RejectsContentsThatDoNotMatchDigest) {
  UploadJob(1, kAnn, "mesh");
  EXPECT_TRUE(absl::IsDataLoss(BeginUpload(kBob, "mesh")->ReceiveFiles([] { return "mess"; })));
  EXPECT_THAT(ListFiles(), ElementsAre(ComputeSha256("mesh")));
  EXPECT_EQ(directory_.ReadContents("assets/" + ComputeSha256("mesh")), "mesh");
  EXPECT_EQ(store_.GetUserBytes(kBob), 0);
}

TEST_F(AssetStoreTest, RejectsMalformedDigest) {
  EXPECT_TRUE(absl::IsInvalidArgument(store_.BeginUpload(kAnn, {{"../jobs.sqlite", 1}}).status()));
}

TEST_F(AssetStoreTest, DeletesUploadWithoutJob) {
  EXPECT_TRUE(BeginUpload(kAnn, "mesh")->ReceiveFiles([] { return "mesh"; }).ok());
  EXPECT_THAT(ListFiles(), IsEmpty());
}

TEST_F(AssetStoreTest, RetainsFilesOfLatestAttachedJobOutsideQuota) {
  UploadJob(1, kAnn, "mesh");
  store_.RemoveAttachedJob(1);
  EXPECT_EQ(store_.GetUserBytes(kAnn), 0);
  EXPECT_FALSE(UploadJob(2, kAnn, "mesh"));
  store_.RemoveAttachedJob(2);
  EXPECT_THAT(ListFiles(), ElementsAre(ComputeSha256("mesh")));

  UploadJob(3, kAnn, "edited mesh");
  store_.RemoveAttachedJob(3);
  EXPECT_THAT(ListFiles(), ElementsAre(ComputeSha256("edited mesh")));
}

TEST_F(AssetStoreTest, RestartKeepsOnlyReferencedAndForeignFiles) {
  UploadJob(1, kAnn, "mesh");
  UploadJob(2, kAnn, "texture");
  directory_.WriteFile("assets/notes.txt", "");
  store::AssetStore restarted_store(directory_ / "assets");
  restarted_store.RestoreJob(1, kAnn, MakeBundle("mesh"));
  restarted_store.RemoveUnreferencedFiles();
  EXPECT_THAT(ListFiles(), UnorderedElementsAre(ComputeSha256("mesh"), "notes.txt"));
  EXPECT_TRUE(restarted_store.AddJob(3, kAnn, MakeBundle("mesh")).ok());
}

}  // namespace
}  // namespace tessera::test
