#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "tests/cluster/stored_jobs.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Users : public StoredJobs {
 protected:
  Users() {
    temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene());
    AddUser("ann");
    AddUser("bob");
  }

  static Command As(const std::string& user_name) { return {"--join", user_name + ".json"}; }
};

TEST_F(Users, WritesPrivateJoinFileThatSurvivesRestart) {
  RunScript("umask 022; tessera user add cy --quota 1.5GB --join state/join.json >cy.json");
  EXPECT_EQ(std::filesystem::status(temp_directory_ / "cy.json").permissions(),
            std::filesystem::perms{0600});
  StartCoordinator();
  EXPECT_THAT(RunTessera({"user", "list"}).out,
              ContainsRegex("\nadmin .*\nann .* 50.0 GB .*\nbob .*\ncy .* 1.5 GB "));
  EXPECT_THAT(RunTessera(Command{"user", "list"} + As("cy")).out,
              AllOf(HasSubstr("\ncy "), Not(HasSubstr("ann"))));
}

TEST_F(Users, RejectsInvalidNamesAndQuotas) {
  EXPECT_THAT(ExpectExitStatus(1, {"user", "add", "Ann"}), HasSubstr("ann already exists"));
  EXPECT_THAT(ExpectExitStatus(1, {"user", "add", "admin"}), HasSubstr("is the administrator"));
  EXPECT_THAT(ExpectExitStatus(1, {"user", "add", "a b"}), HasSubstr("not a valid user name"));
  EXPECT_THAT(ExpectExitStatus(1, {"user", "remove", "cy"}), HasSubstr("there is no user cy"));
  EXPECT_THAT(ExpectExitStatus(2, {"user", "quota", "ann", "50"}), HasSubstr("and a unit"));
}

TEST_F(Users, ShowsOnlyProgressOfAnotherUsersJob) {
  temp_directory_.WriteFile("private/a.gml", "1 frame divi");
  ASSERT_TRUE(WaitForJobState(
      SubmitJob(As("ann") + Command{"--name", "thesis", "--frames", "1,0"}, "private/a.gml"),
      "failed"));
  EXPECT_THAT(RunTessera(Command{"jobs"} + As("ann")).out, HasSubstr("nonzero divisor"));
  EXPECT_THAT(RunTessera(Command{"jobs"} + As("bob")).out,
              ContainsRegex("\n1 +thesis +failed .* ann\n"));
  EXPECT_THAT(RunTessera(Command{"jobs", "--json"} + As("bob")).out, Not(HasSubstr("private")));
  for (const char* const command :
       {"jobs", "wait", "fetch", "pause", "resume", "cancel", "retry", "remove"}) {
    EXPECT_THAT(ExpectExitStatus(1, Command{command, "1"} + As("bob")),
                HasSubstr("job 1 belongs to ann"))
        << command;
  }
  ExpectExitStatus(0, Command{"remove", "1-9"} + As("bob"));
  EXPECT_TRUE(FindJob("1"));
  ExpectExitStatus(0, {"remove", "1"});
}

TEST_F(Users, ReservesUsersAndWorkersForAdministrator) {
  const auto worker = StartWorker("worker");
  for (const Command& command : {Command{"user", "add", "cy"},
                                 {"user", "quota", "ann", "1TB"},
                                 {"user", "renew", "bob"},
                                 {"drain", "worker"}}) {
    EXPECT_THAT(ExpectExitStatus(1, command + As("ann")), HasSubstr("only the administrator"));
  }
  EXPECT_THAT(RunCommand(temp_directory_, Command{"tessera-worker"} + As("ann")).err,
              HasSubstr("cannot start workers"));
}

TEST_F(Users, RevokesJoinFileOnRenewalRemovalAndRotation) {
  SubmitJob(As("ann"));
  temp_directory_.WriteFile("renewed.json", RunTessera({"user", "renew", "ann"}).out);
  EXPECT_THAT(ExpectExitStatus(1, Command{"jobs"} + As("ann")), HasSubstr("revoked"));
  ExpectExitStatus(0, Command{"jobs", "1"} + As("renewed"));

  ExpectExitStatus(0, {"user", "remove", "ann"});
  ExpectExitStatus(1, Command{"jobs"} + As("renewed"));
  EXPECT_EQ(GetJob("1").state(), "cancelled");
  AddUser("ann");
  EXPECT_THAT(ExpectExitStatus(1, Command{"jobs", "1"} + As("ann")), HasSubstr("ann (removed)"));

  // The new certificate is public, so the old secret must not work with it.
  proto::JoinFile old_join_file = ReadJoinFile("../bob.json");
  StartCoordinator({"--new-secrets"});
  old_join_file.set_certificate(ReadJoinFile().certificate());
  EXPECT_TRUE(absl::IsPermissionDenied(client::ListJobs(old_join_file).status()));
}

TEST_F(Users, SharesWorkerEquallyWhateverJobCountAndPriority) {
  temp_directory_.WriteFile("scene.gml", MakeSlowScene());
  // In a wide image, one band would take as long as the entire measurement.
  const Command options = {"--size", "64x60000", "--priority"};
  constexpr int kFloodJobCount = 4;
  for (int i = 0; i < kFloodJobCount; ++i) SubmitJob(options + Command{"9"} + As("ann"));
  const std::string job_id = SubmitJob(options + Command{"-9"} + As("bob"));
  const auto get_cpu_seconds = [&](int id) {
    return client::GetJobHistory(ReadJoinFile(), id).value().cpu_seconds();
  };
  const auto worker = StartWorker("worker");
  ASSERT_TRUE(WaitUntil([&] { return get_cpu_seconds(kFloodJobCount + 1) > 2; }));
  ExpectExitStatus(0, {"pause", "1-9"});
  double flood_seconds = 0;
  for (int id = 1; id <= kFloodJobCount; ++id) flood_seconds += get_cpu_seconds(id);
  EXPECT_NEAR(flood_seconds / get_cpu_seconds(kFloodJobCount + 1), 1, 0.5);

  ExpectExitStatus(0, {"priority", job_id, "3"});
  ExpectExitStatus(0, Command{"priority", job_id, "7"} + As("bob"));
  EXPECT_EQ(GetJob(job_id).priority(), 7);
  EXPECT_EQ(GetJob(job_id).global_priority(), 3);
}

TEST_F(Users, PausesJobAtQuotaUntilSpaceIsAvailable) {
  ExpectExitStatus(0, {"user", "quota", "ann", "50kB"});
  const auto worker = StartWorker("worker");
  const Command frames = {"--frames", "1-60"};
  const std::string job_id = SubmitJob(frames + As("ann"));
  ASSERT_TRUE(WaitForJobState(job_id, "paused"));
  EXPECT_THAT(GetJob(job_id).reason(), HasSubstr("the disk quota of ann is 50.0 kB"));
  EXPECT_THAT(ExpectExitStatus(1, Command{"submit", "scene.gml"} + As("ann")), HasSubstr("quota"));
  EXPECT_THAT(ExpectExitStatus(1, Command{"resume", job_id} + As("ann")), HasSubstr("quota"));
  EXPECT_EQ(SubmitJob(As("bob")), "2") << "a failed submission must store nothing";

  ExpectExitStatus(0, {"user", "quota", "ann", "1MB"});
  ExpectExitStatus(0, Command{"resume", job_id} + As("ann"));
  ExpectExitStatus(0, Command{"wait", job_id, "--out-dir", "out"} + As("ann"));
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(frames));
}

TEST_F(Users, ReusesOnlyOwnStoredImagesAfterEdit) {
  const auto worker = StartWorker("worker");
  const Command frames = {"--frames", "1-4"};
  constexpr int kFramePixels = 64 * 48;
  ASSERT_TRUE(WaitForJobState(SubmitJob(frames + As("ann")), "done"));
  StartCoordinator();

  // The edit changes only frame 3.
  temp_directory_.WriteFile("scene.gml", "frame 3 eqi { " + MakeVariedScene("sphere.ppm") +
                                             " } { " + MakeMovingSphereScene() + " } if");
  ASSERT_TRUE(WaitForJobState(SubmitJob(frames + As("ann")), "done"));
  EXPECT_EQ(GetMetric("pixels_total"), 203 * 117);
  ExpectExitStatus(0, {"remove", "1"});
  ExpectExitStatus(0, {"wait", "2", "--out-dir", "out"});
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests(frames));

  ASSERT_TRUE(WaitForJobState(SubmitJob(Command{"--frames", "1"} + As("bob")), "done"));
  EXPECT_EQ(GetMetric("pixels_total"), 203 * 117 + kFramePixels);
}

}  // namespace
}  // namespace tessera::test
