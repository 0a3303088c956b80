#include <gmock/gmock.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

#include "tests/support/cluster_fixture.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class WaitConflicts : public ClusterFixture {
 protected:
  WaitConflicts() { temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene("a.ppm")); }

  ProcessResult FetchJob(const std::string& id, const Command& options = {}) const {
    return RunTessera(Command{"wait", id, "--out-dir", "out"} + options);
  }
  fs::file_time_type GetFileTime(const std::string& name) const {
    return fs::last_write_time(temp_directory_ / name);
  }

  const std::unique_ptr<Process> worker_ = StartWorker("worker");
};

TEST_F(WaitConflicts, EarlierJobKeepsNewerImagesUnlessOverwriteIsGiven) {
  const std::string first_id = SubmitJob({"--frames", "1-5"});
  ASSERT_EQ(FetchJob(first_id).exit_code, 0);
  const std::string first_files = ListFileDigests("out");
  ASSERT_EQ(FetchJob(SubmitJob({"--frames", "2-3", "--fov", "50"})).exit_code, 0);
  const std::string merged_files = ListFileDigests("out");
  ASSERT_NE(merged_files, first_files);

  fs::remove(temp_directory_ / "out/a.0005.ppm");
  const ProcessResult result = FetchJob(first_id, {"--video", "a.mp4"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(result.out, "out/a.0005.ppm\n");
  EXPECT_THAT(result.err, AllOf(HasSubstr("out/a.0002.ppm"), HasSubstr("out/a.0003.ppm"),
                                Not(HasSubstr("a.0001.ppm")), HasSubstr("--overwrite")));
  EXPECT_EQ(ListFileDigests("out"), merged_files);
  EXPECT_FALSE(fs::exists(temp_directory_ / "a.mp4"));

  EXPECT_EQ(FetchJob(first_id, {"--overwrite"}).exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), first_files);
}

TEST_F(WaitConflicts, LaterJobTakesPrecedenceInEitherFetchOrder) {
  const std::string first_id = SubmitJob();
  const std::string second_id = SubmitJob({"--size", "5x5"});
  ASSERT_EQ(FetchJob(first_id).exit_code, 0);
  EXPECT_EQ(FetchJob(second_id).exit_code, 0);
  EXPECT_EQ(FetchJob(first_id).exit_code, 1);
  EXPECT_THAT(temp_directory_.ReadContents("out/a.ppm"), HasSubstr("\n5 5\n"));
}

TEST_F(WaitConflicts, SetsModificationTimeToSubmissionTimeOnce) {
  const auto before_submission = fs::file_time_type::clock::now();
  const std::string id = SubmitJob();
  ASSERT_TRUE(WaitForJobState(id, "done"));
  StartCoordinator();
  const auto before_fetch = fs::file_time_type::clock::now();
  ASSERT_EQ(FetchJob(id).exit_code, 0);
  const fs::file_time_type file_time = GetFileTime("out/a.ppm");
  EXPECT_GT(file_time, before_submission);
  EXPECT_LT(file_time, before_fetch);
  ASSERT_EQ(FetchJob(id).exit_code, 0);
  EXPECT_EQ(GetFileTime("out/a.ppm"), file_time);
}

TEST_F(WaitConflicts, ReusedImageGetsTimeOfLatestJob) {
  ASSERT_EQ(FetchJob(SubmitJob()).exit_code, 0);
  const std::string expected_files = ListFileDigests("out");
  const std::string edited_id = SubmitJob({"--size", "5x5"});
  ASSERT_EQ(FetchJob(SubmitJob()).exit_code, 0);
  EXPECT_EQ(FetchJob(edited_id).exit_code, 1);
  EXPECT_EQ(ListFileDigests("out"), expected_files);
}

TEST_F(WaitConflicts, KeepsLaterLocalRenderUnlessItIsCorrupt) {
  const std::string id = SubmitJob();
  ASSERT_EQ(
      RunShell(temp_directory_, "tessera render scene.gml --out-dir out --size 50x50").exit_code,
      0);
  EXPECT_EQ(FetchJob(id).exit_code, 1);
  fs::resize_file(temp_directory_ / "out/a.ppm", 1000);
  EXPECT_EQ(FetchJob(id).exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
}

TEST_F(WaitConflicts, JobDoesNotConflictWithItsOwnImages) {
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  const std::string first_image_id = SubmitJob();
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm") + MakeMovingSphereScene("a.ppm"));
  const std::string id = SubmitJob();
  // The file starts as the job's first image, and in the second iteration as its last.
  ASSERT_EQ(FetchJob(first_image_id).exit_code, 0);
  for (int iteration = 0; iteration < 2; ++iteration) {
    fs::last_write_time(temp_directory_ / "out/a.ppm",
                        GetFileTime("out/a.ppm") + std::chrono::minutes(1));
    const ProcessResult result = FetchJob(id);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
  }
}

TEST_F(WaitConflicts, OverwriteDoesNotReplaceForeignFile) {
  temp_directory_.WriteFile("out/a.ppm", "P6\n1 1\n255\nabc");
  EXPECT_EQ(FetchJob(SubmitJob({"-o", "a.ppm"}), {"--overwrite"}).exit_code, 1);
  EXPECT_EQ(temp_directory_.ReadContents("out/a.ppm"), "P6\n1 1\n255\nabc");
}

}  // namespace
}  // namespace tessera::test
