// The arguments and the standard streams of the commands that need a coordinator.

#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "tests/support/cluster_fixture.h"
#include "tests/support/fake_worker.h"
#include "tests/support/scenes.h"
#include "tests/support/unwritable_streams.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

class CommandIo : public ClusterFixture {
 protected:
  CommandIo() { temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm")); }
};

TEST_F(CommandIo, ReportsJobIdOnStandardErrorIfStandardOutputIsUnwritable) {
  int job_id = 0;
  for (const auto& [script, reason] :
       MakeUnwritableStreamCases("tessera submit scene.gml --join state/join.json", 1)) {
    const ProcessResult result = RunShell(temp_directory_, script);
    EXPECT_EQ(result.exit_code, 1) << script;
    EXPECT_THAT(result.err, HasSubstr(fmt::format("job {}\n", ++job_id)));
    EXPECT_THAT(result.err, HasSubstr("cannot write to standard output: " + reason));
    EXPECT_EQ(GetJob(std::to_string(job_id)).scene(), "scene.gml");
  }
}

TEST_F(CommandIo, ReportsUnwritableStandardOutput) {
  const auto worker = StartWorker("worker");
  ASSERT_TRUE(WaitForJobState(SubmitJob(), "done"));
  for (const std::string command : {"jobs", "jobs --json", "workers", "workers --json", "wait 1"}) {
    for (const auto& [script, reason] :
         MakeUnwritableStreamCases("tessera " + command + " --join state/join.json", 1)) {
      const ProcessResult result = RunShell(temp_directory_, "rm -f a.ppm; " + script);
      EXPECT_EQ(result.exit_code, 1) << script;
      EXPECT_THAT(result.err, HasSubstr("cannot write to standard output: " + reason)) << script;
    }
  }
}

TEST_F(CommandIo, ReservesClosedDescriptorsInCoordinatorAndWorker) {
  const Process worker(
      temp_directory_,
      {"sh", "-c",
       "exec tessera-worker --join state/worker.json --name closed --threads 1 <&- >&- 2>&-"});
  ASSERT_TRUE(WaitUntil([&] { return FindWorker("closed").has_value(); }));
  const Process coordinator(temp_directory_,
                            {"sh", "-c",
                             "exec tessera serve --state state2 --listen 127.0.0.1:0 "
                             "--http 127.0.0.1:0 <&- >&- 2>&-"});
  ASSERT_TRUE(WaitUntil([&] { return !temp_directory_.ReadContents("state2/join.json").empty(); }));
  for (const pid_t process_id : {worker.pid(), coordinator.pid()}) {
    for (const int descriptor : {0, 1, 2}) {
      EXPECT_EQ(
          std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", process_id, descriptor)),
          "/dev/null");
    }
  }
}

TEST_F(CommandIo, ParsesJobIdAndPriorityAsDecimal) {
  for (int job_count = 0; job_count < 10; ++job_count) SubmitJob({"--priority", "-010"});
  EXPECT_EQ(GetJob("9").priority(), -10);
  EXPECT_EQ(RunTessera({"priority", "09", "-020"}).exit_code, 0);
  EXPECT_EQ(GetJob("9").priority(), -20);

  for (const char* job_id : {"8", "10"}) {
    EXPECT_EQ(RunTessera({"cancel", job_id}).exit_code, 0);
    ASSERT_TRUE(WaitForJobState(job_id, "cancelled"));
  }
  EXPECT_EQ(RunTessera({"remove", "010"}).exit_code, 0);
  EXPECT_TRUE(FindJob("8"));
  EXPECT_FALSE(FindJob("10"));
}

TEST_F(CommandIo, RejectsHiddenFileBeforeSubmitting) {
  temp_directory_.WriteFile(".credentials", "");
  temp_directory_.WriteFile("scene.gml", "#include \".credentials\"");
  EXPECT_THAT(RunTessera({"submit", "scene.gml"}).err, HasSubstr("is a hidden file"));
  EXPECT_FALSE(FindJob("1"));
}

TEST_F(CommandIo, EscapesControlCharactersInListingsAndLog) {
  const std::string name = "<\x1B\n\xC2\x9B\u202E\u2067>";
  const std::string escaped_name = R"(<\x1B\x0A\u009B\u202E\u2067>)";
  temp_directory_.WriteFile(name, "frame 1 eqi { } { oops } if");
  ASSERT_TRUE(WaitForJobState(SubmitJob({"--frames", "1-2"}, name), "failed"));
  const FakeWorker worker(
      ReadJoinFile("worker.json"), name,
      [](const proto::Batch&, const image::PixelLayout&) { return std::nullopt; });
  ASSERT_TRUE(WaitUntil([&] { return FindWorker(escaped_name).has_value(); }));

  const auto is_printable_ascii = testing::MatchesRegex("[\n -~]+");
  for (const std::string& output : {RunTessera({"jobs"}).out, RunTessera({"workers"}).out,
                                    RunTessera({"wait", "1"}).err, coordinator_->err()}) {
    EXPECT_THAT(output, testing::AllOf(HasSubstr(escaped_name), is_printable_ascii));
  }
  EXPECT_THAT(RunTessera({"jobs", "--json"}).out, is_printable_ascii);
  EXPECT_EQ(GetJob("1").scene(), name);
}

}  // namespace
}  // namespace tessera::test
