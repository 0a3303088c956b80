#include <gmock/gmock.h>

#include <string>

#include "tests/cluster/stored_jobs.h"
#include "tests/support/fake_worker.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Scripting : public StoredJobs {
 protected:
  Scripting() { temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene()); }

  // Returns the ID and the state of each job, as in "1 done, 2 paused, ".
  std::string ListStates() const {
    std::string states;
    const proto::JobList list = client::ListJobs(ReadJoinFile()).value();
    for (const auto& job : list.jobs()) states += fmt::format("{} {}, ", job.id(), job.state());
    return states;
  }
};

TEST_F(Scripting, ShowsHistoryWithAllFailedFramesAfterRestart) {
  temp_directory_.WriteFile("scene.gml", "1 frame 2 modi divi\nframe 7 eqi { 1 apply } { } if\n" +
                                             MakeMovingSphereScene());
  AddUser("ann");
  SubmitJob({"--frames", "1-60", "--samples", "2", "-D", "X=1", "--join", "ann.json"});
  ExpectExitStatus(0, {"pause", "1"});
  ExpectExitStatus(0, {"resume", "1", "--join", "ann.json"});
  const auto worker = StartWorker("oak");
  ASSERT_TRUE(WaitForJobState("1", "failed"));
  EXPECT_THAT(coordinator_->err(), HasSubstr("job 1 paused by admin"));

  StartCoordinator();
  EXPECT_THAT(
      RunTessera({"jobs", "1"}).out,
      AllOf(ContainsRegex("Owner +ann\n"), ContainsRegex("Options .*sample_count=2.*define=X=1"),
            ContainsRegex("Started +2.*\nEnded +2"), ContainsRegex("\noak +[0-9.]+ +100% "),
            ContainsRegex("ann +submitted\n.* admin +paused\n.* ann +resumed\n.* - +is failed"),
            ContainsRegex("Failed: --frames 2-60x2\nscene.gml:1:16: error:"),
            ContainsRegex("Failed: --frames 7\nscene.gml:2:")));
  const proto::JobHistory history = client::GetJobHistory(ReadJoinFile(), 1).value();
  EXPECT_GT(history.cpu_seconds(), 0);
  EXPECT_EQ(history.workers(0).pixels(), 29 * 64 * 48);
}

TEST_F(Scripting, KeepsFirstErrorOfPausedJob) {
  temp_directory_.WriteFile("scene.gml", "1 frame divi" + MakeMovingSphereScene());
  SubmitJob({"--frames", "1,0"});
  ASSERT_TRUE(WaitUntil([&] { return GetJob("1").frames_failed() == 1; }));
  ExpectExitStatus(0, {"pause", "1"});
  StartCoordinator();
  EXPECT_THAT(GetJob("1").reason(), HasSubstr("nonzero divisor"));
}

TEST_F(Scripting, ControlsSeveralJobsAndRanges) {
  for (int i = 0; i < 5; ++i) SubmitJob();
  ExpectExitStatus(0, {"cancel", "2"});
  ExpectExitStatus(0, {"pause", "1-3", "5"});
  EXPECT_EQ(ListStates(), "1 paused, 2 cancelled, 3 paused, 4 running, 5 paused, ");
  EXPECT_THAT(ExpectExitStatus(1, {"cancel", "9,3", "8"}),
              AllOf(HasSubstr("there is no job 8"), HasSubstr("there is no job 9")));
  ExpectExitStatus(0, {"remove", "3-4000000000"});
  ExpectExitStatus(0, {"priority", "1-4", "-2"});
  EXPECT_EQ(GetJob("4").priority(), -2);
  EXPECT_EQ(ListStates(), "1 paused, 2 cancelled, 4 running, 5 paused, ");
  for (const Command& command : {Command{"cancel", "3-1"},
                                 {"cancel", "x"},
                                 {"cancel"},
                                 {"remove"},
                                 {"remove", "", "--finished"}}) {
    ExpectExitStatus(2, command);
  }
}

TEST_F(Scripting, RemovesOnlyOwnFinishedJobsByAge) {
  AddUser("ann");
  for (int i = 0; i < 3; ++i) SubmitJob();
  SubmitJob({"--join", "ann.json"});
  ExpectExitStatus(0, {"cancel", "2-4"});
  RunSql("UPDATE jobs SET end_unix_micros = end_unix_micros - 8 * 86400000000 WHERE id IN (2, 4)");
  StartCoordinator();
  ExpectExitStatus(0, {"remove", "--older-than", "7d"});
  EXPECT_EQ(ListStates(), "1 running, 3 cancelled, 4 cancelled, ");
  ExpectExitStatus(0, {"remove", "--finished"});
  EXPECT_EQ(ListStates(), "1 running, 4 cancelled, ");
  ExpectExitStatus(0, {"remove", "--finished", "--all-users"});
  EXPECT_EQ(ListStates(), "1 running, ");
}

TEST_F(Scripting, FetchesFinishedFramesWithoutWaiting) {
  temp_directory_.WriteFile("scene.gml", "frame 3 eqi { " + MakeVariedScene("sphere.ppm") +
                                             " } { " + MakeMovingSphereScene() + " } if");
  SubmitJob({"--frames", "1-3"});
  const HoldingWorker worker(ReadJoinFile("worker.json"), "holding",
                             [](int, int image_width) { return image_width == 203; });
  ASSERT_TRUE(WaitUntil([&] { return GetJob("1").frames_done() == 2; }));
  EXPECT_THAT(ExpectExitStatus(0, {"fetch", "1", "--frames", "2-9", "--out-dir", "out"}),
              HasSubstr("fetched 1 image; 1 frame is not finished"));
  EXPECT_THAT(temp_directory_.ListFiles("out"), ElementsAre("sphere.0002.ppm"));
  ExpectExitStatus(0, {"fetch", "1", "--out-dir", "out"});
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--frames", "1-2"}));
  EXPECT_THAT(ExpectExitStatus(1, {"fetch", "1", "--frames", "4"}),
              HasSubstr("none of the frames"));
}

TEST_F(Scripting, HasDistinctExitStatusesForTimeoutAndUnreachableCoordinator) {
  SubmitJob();
  EXPECT_THAT(ExpectExitStatus(4, {"wait", "1", "--timeout", "0.2", "--out-dir", "out"}),
              HasSubstr("stopped waiting for job 1"));
  EXPECT_EQ(GetJob("1").state(), "running");
  coordinator_.reset();
  for (const Command& command :
       {Command{"jobs"}, {"wait", "1"}, {"fetch", "1"}, {"cancel", "1"}, {"submit", "scene.gml"}}) {
    EXPECT_THAT(ExpectExitStatus(3, command), HasSubstr("no connection to the coordinator"));
  }
}

TEST_F(Scripting, PrintsJsonNumbersWithoutQuotes) {
  const auto worker = StartWorker("worker");
  ASSERT_TRUE(WaitForJobState(SubmitJob(), "done"));
  for (const Command& command : {Command{"jobs"}, {"jobs", "1"}, {"workers"}, {"user", "list"}}) {
    EXPECT_THAT(RunTessera(command + Command{"--json"}).out,
                AllOf(Not(IsEmpty()), Not(ContainsRegex(": \"-?[0-9]+\""))));
  }
}

}  // namespace
}  // namespace tessera::test
