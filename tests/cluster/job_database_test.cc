// jobs.sqlite: what it records about a job, its loss, and its backup.

#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "common/base/sha256.h"
#include "common/base/stopwatch.h"
#include "common/system/file_io.h"
#include "tests/cluster/stored_jobs.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

// Returns the first shell code block under a heading of docs/cluster.md.
std::string ReadDocumentedScript(const std::string& heading) {
  const std::string manual =
      sys::ReadFile(GetSourceDirectory() / "docs/cluster.md", 1 << 20).value();
  const size_t start = manual.find('\n', manual.find("```sh", manual.find(heading)));
  return manual.substr(start, manual.find("```", start) - start);
}

class JobDatabase : public StoredJobs {
 protected:
  JobDatabase() { temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene()); }

  void RunJob() {
    const auto worker = StartWorker("worker");
    EXPECT_TRUE(WaitForJobState(SubmitJob(), "done"));
  }

  // Starts a coordinator that must fail, and returns its standard error.
  std::string ExpectStartToFail() const {
    const ProcessResult result =
        RunShell(temp_directory_,
                 "timeout 60 tessera serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --state state");
    EXPECT_EQ(result.exit_code, 1) << result.err;
    return result.err;
  }
};

TEST_F(JobDatabase, JobInfoHasInputFilesAndAgeAcrossRestarts) {
  const Stopwatch before_submission;
  SubmitJob({"--frames", "3-4"});
  const Stopwatch after_submission;
  StartCoordinator();
  const double min_age_seconds = after_submission.elapsed_seconds();
  const proto::JobInfo info = client::GetJobInfo(ReadJoinFile(), 1).value().info;
  EXPECT_GE(info.age_seconds(), min_age_seconds);
  EXPECT_LE(info.age_seconds(), before_submission.elapsed_seconds());
  EXPECT_EQ(info.options().frames(), "3-4");
  ASSERT_EQ(info.input_files_size(), 1);
  EXPECT_EQ(info.input_files(0).size_bytes(), MakeMovingSphereScene().size());
  EXPECT_EQ(info.input_files(0).digest(), ComputeSha256(MakeMovingSphereScene()));
}

TEST_F(JobDatabase, AgesKeepSubmissionOrderAfterClockIsSetBack) {
  SubmitJob();
  RunSql("UPDATE jobs SET submission_unix_micros = submission_unix_micros + 3600000000");
  SubmitJob();
  const double age_of_job_2 = GetAgeSeconds(2);
  EXPECT_GE(GetAgeSeconds(1), age_of_job_2 + 1);
}

TEST_F(JobDatabase, RejectsLostDatabaseBesideJobDirectories) {
  RunJob();
  coordinator_.reset();
  RunScript("mv state original");
  for (const std::string corrupt_command :
       {"rm jobs.sqlite", "rm jobs.sqlite*", ": >jobs.sqlite", "echo >jobs.sqlite",
        "sqlite3 jobs.sqlite 'DELETE FROM jobs'",
        "rm jobs.sqlite*; sqlite3 jobs.sqlite 'CREATE TABLE unrelated (x)'"}) {
    SCOPED_TRACE(corrupt_command);
    RunScript("rm -rf state; cp -a original state; cd state; " + corrupt_command);
    const std::string write_ahead_log = temp_directory_.ReadContents("state/jobs.sqlite-wal");
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_THAT(ExpectStartToFail(), AllOf(HasSubstr("directories in state/jobs: 1."),
                                             HasSubstr("Restore state/jobs.sqlite from a backup")));
    }
    EXPECT_EQ(ListFileDigests("state/jobs"), ListFileDigests("original/jobs"));
    EXPECT_EQ(ComputeSha256(temp_directory_.ReadContents("state/jobs.sqlite-wal")),
              ComputeSha256(write_ahead_log));
  }
}

TEST_F(JobDatabase, RejectsOverwrittenDatabase) {
  RunJob();
  coordinator_.reset();
  RunScript("rm state/jobs.sqlite*; head -c 32768 /dev/zero >state/jobs.sqlite");
  EXPECT_THAT(ExpectStartToFail(), HasSubstr("restore it from a backup"));
}

TEST_F(JobDatabase, RejectsRolledBackDatabaseAndNeverReusesDirectory) {
  RunJob();
  RunSql("VACUUM INTO 'old.sqlite'");
  RunJob();
  coordinator_.reset();
  RunScript("rm state/jobs.sqlite*; mv old.sqlite state/jobs.sqlite");
  EXPECT_THAT(ExpectStartToFail(), HasSubstr("directories in state/jobs: 2."));

  fs::rename(temp_directory_ / "state/jobs/2", temp_directory_ / "moved");
  StartCoordinator();
  EXPECT_EQ(GetJob("1").state(), "done");
  fs::rename(temp_directory_ / "moved", temp_directory_ / "state/jobs/2");
  EXPECT_EQ(SubmitJob(), "3");
}

TEST_F(JobDatabase, RejectsSubmissionAfterDatabaseIsDeleted) {
  fs::remove(temp_directory_ / "state/jobs.sqlite");
  EXPECT_THAT(ExpectExitStatus(1, {"submit", "scene.gml"}), HasSubstr("was deleted or replaced"));
}

TEST_F(JobDatabase, DocumentedBackupOfRunningCoordinatorRestores) {
  RunJob();
  const Command frames = {"--frames", "1-200"};
  const std::string job_id = SubmitJob(frames);
  const auto worker = StartWorker("worker");
  ASSERT_TRUE(WaitUntil([&] { return GetJob(job_id).frames_done() > 0; }));
  const std::string set_variables = "state=$PWD/state backup=$PWD/backup\n";
  RunScript(set_variables + ReadDocumentedScript("### Backing up"));
  ASSERT_TRUE(WaitForJobState(job_id, "done"));

  coordinator_.reset();
  RunScript(set_variables + ReadDocumentedScript("### Restoring"));
  StartCoordinator();
  ExpectExitStatus(0, {"wait", "1", "--out-dir", "still"});
  EXPECT_EQ(ListFileDigests("still"), RenderLocalDigests());
  ExpectExitStatus(0, {"wait", job_id, "--out-dir", "sequence"});
  EXPECT_EQ(ListFileDigests("sequence"), RenderLocalDigests(frames));
  EXPECT_TRUE(WaitUntil([&] { return FindWorker("worker").has_value(); }))
      << "the restored coordinator must accept the existing join file";
}

}  // namespace
}  // namespace tessera::test
