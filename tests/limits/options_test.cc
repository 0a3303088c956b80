// --time-limit and --limit-factor, in local mode and on a cluster.

#include <absl/time/clock.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "coordinator/client/coordinator_client.h"
#include "tests/limits/rlimit_fixture.h"
#include "tests/support/cluster_fixture.h"
#include "tests/support/gml.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kTimeLimitMessage = "tessera: error: stopped at the time limit of 0.5 s\n";
Command MakeTimeLimitOptions() { return {"--time-limit", "0.5"}; }

// These two scenes run for many minutes without reaching any other limit.
std::string MakeSlowTracingScene() {
  return MakeSphereScene("slow.ppm", MakeLoopingShader(5'000'000));
}
std::string MakeSlowEvaluationScene() {
  return fmt::format("{} 9000 {{ /i 5000000 {{ /j }} repeat apply {} }} repeat apply",
                     kRepeatFunction, MakeSphereScene("a.ppm"));
}
// A call costs one step per instruction of its function, so this takes 250 million steps quickly.
std::string MakeSceneOverStepLimit() {
  return MakeSphereScene(
      "a.ppm", MakeLoopingShader(25'000, "n 0 lessi { " + RepeatText(10'000, "0 ") + "} { } if"));
}

using TimeLimit = RlimitTest;

TEST_F(TimeLimit, StopsTracingAndLeavesNoPartialImage) {
  for (const Command& mode : {Command{"--threads", "1"}, {"--local-workers", "1"}}) {
    EXPECT_EQ(RenderExpectingFailure(MakeSlowTracingScene(),
                                     MakeTimeLimitOptions() + mode + Command{"--samples", "64"}),
              kTimeLimitMessage);
    EXPECT_THAT(temp_directory_.ListFiles(), ElementsAre("scene.gml"));
  }
}

TEST_F(TimeLimit, KeepsCompletedImages) {
  // On a loaded host, a short limit may expire before a.ppm is complete, so retry with longer ones.
  for (const char* seconds : {"0.5", "2", "12"}) {
    EXPECT_THAT(
        RenderExpectingFailure(MakeSphereScene("a.ppm") + MakeSlowTracingScene(),
                               {"--time-limit", seconds, "--samples", "64", "--threads", "2"}),
        HasSubstr("stopped at the time limit"));
    if (std::filesystem::exists(temp_directory_ / "a.ppm")) break;
  }
  EXPECT_THAT(temp_directory_.ListFiles(), ElementsAre("a.ppm", "scene.gml"));
}

TEST_F(TimeLimit, StopsEvaluation) {
  EXPECT_EQ(RenderExpectingFailure(MakeSlowEvaluationScene(), MakeTimeLimitOptions()),
            kTimeLimitMessage);
}

TEST_F(TimeLimit, StopsBlockedSceneRead) {
  EXPECT_EQ(
      RunShell(temp_directory_, "mkfifo scene.gml; tessera render scene.gml --time-limit 0.5").err,
      kTimeLimitMessage);
}

TEST_F(TimeLimit, DoesNotDelayExitAfterRender) {
  EXPECT_EQ(RenderScene(MakeSphereScene("a.ppm"), {"--time-limit", "1000"}).exit_code, 0);
}

using LimitFactor = RlimitTest;

TEST_F(LimitFactor, AppliesToSurfaceFunctionsOnWorkers) {
  const Command size_options = {"--size", "1x1"};
  EXPECT_THAT(RenderExpectingFailure(MakeSceneOverStepLimit(), size_options),
              HasSubstr("limit of 200 million steps"));
  for (const Command& mode : {Command{}, {"--local-workers", "1"}}) {
    EXPECT_THAT(RenderPixels(MakeSceneOverStepLimit(),
                             size_options + mode + Command{"--limit-factor", "2"}),
                ElementsAre(1, 1, 1));
  }
}

TEST_F(LimitFactor, DoesNotChangeOutput) {
  RenderPixels(MakeSphereScene("a.ppm"));
  const std::string expected = temp_directory_.ReadContents("a.ppm");
  RenderPixels(MakeSphereScene("a.ppm"), {"--limit-factor", "3"});
  EXPECT_EQ(temp_directory_.ReadContents("a.ppm"), expected);
}

using ClusterLimits = ClusterFixture;

TEST_F(ClusterLimits, RenderTimeLimitIncludesWaitForWorkers) {
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  const ProcessResult result = StartRender("out", MakeTimeLimitOptions())->Wait();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, testing::EndsWith(kTimeLimitMessage));
  EXPECT_THAT(temp_directory_.ListFiles("out"), IsEmpty());
  EXPECT_TRUE(WaitUntil([&] { return client::ListJobs(ReadJoinFile())->jobs().empty(); }));
}

TEST_F(ClusterLimits, JobTimeLimitExcludesWaitForWorkers) {
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  // Evaluation does count toward the limit, and is slow on a loaded host, so retry with longer
  // ones.
  std::string state;
  for (const double seconds : {0.5, 2.0, 12.0}) {
    const std::string id = SubmitJob({"--time-limit", fmt::format("{}", seconds)});
    absl::SleepFor(absl::Seconds(2 * seconds));
    state = GetJob(id).state();
    if (state == "running") break;
  }
  EXPECT_EQ(state, "running");
}

TEST_F(ClusterLimits, JobTimeLimitStopsTracingAndEvaluation) {
  temp_directory_.WriteFile("trace.gml", MakeSlowTracingScene());
  temp_directory_.WriteFile("evaluate.gml", MakeSlowEvaluationScene());
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  const std::string tracing_job_id =
      SubmitJob(MakeTimeLimitOptions() + Command{"--samples", "64"}, "trace.gml");
  StartCoordinator();  // The limit must survive a restart.

  const auto worker = StartWorker("worker");
  for (const std::string& id :
       {tracing_job_id, SubmitJob(MakeTimeLimitOptions(), "evaluate.gml")}) {
    ASSERT_TRUE(WaitForJobState(id, "failed"));
    EXPECT_EQ(GetJob(id).reason(), "stopped at the time limit of 0.5 s");
  }
  const ProcessResult wait_result = RunTessera({"wait", tracing_job_id});
  EXPECT_EQ(wait_result.exit_code, 1);
  EXPECT_THAT(wait_result.err, HasSubstr("time limit of 0.5 s"));
  EXPECT_TRUE(WaitForJobState(SubmitJob({"--time-limit", "1000"}), "done"))
      << "the worker must be available for the next job";
}

TEST_F(ClusterLimits, EnforcesMaxLimitFactor) {
  temp_directory_.WriteFile("scene.gml", MakeSceneOverStepLimit());
  const Command options = {"--size", "1x1", "--limit-factor", "2"};
  for (const char* command : {"submit", "render"}) {
    const ProcessResult result = RunTessera(Command{command, "scene.gml"} + options);
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.err, HasSubstr("allows only 1; `tessera serve --max-limit-factor`"));
  }

  StartCoordinator({"--max-limit-factor", "2"});
  const std::string id = SubmitJob(options);
  StartCoordinator();
  ASSERT_TRUE(WaitForJobState(id, "failed")) << "the current maximum must apply to a stored job";

  StartCoordinator({"--max-limit-factor", "2"});
  const auto worker = StartWorker("worker");
  EXPECT_EQ(RunTessera({"retry", id}).exit_code, 0);
  EXPECT_TRUE(WaitForJobState(id, "done"));
}

TEST_F(ClusterLimits, InvalidRenderSettingsFailOnlyTheirJob) {
  proto::Job job;
  job.mutable_bundle()->set_main_file("a.gml");
  proto::SourceBundle::File& file = *job.mutable_bundle()->add_files();
  file.set_name("a.gml");
  file.set_contents(MakeSphereScene("a.exr"));
  for (const std::vector<int>& passes : {std::vector{99}, {proto::ID, proto::ID}}) {
    job.mutable_options()->mutable_settings()->mutable_passes()->Assign(passes.begin(),
                                                                        passes.end());
    const std::string id = std::to_string(client::SubmitJob(ReadJoinFile(), job).value());
    ASSERT_TRUE(WaitForJobState(id, "failed"));
    EXPECT_THAT(GetJob(id).reason(), HasSubstr("passes are malformed"));
  }
}

}  // namespace
}  // namespace tessera::test
