// Faults of the network, the coordinator and scenes, as listed in docs/cluster.md.

#include <gmock/gmock.h>

#include <array>
#include <random>

#include "tests/support/cluster_fixture.h"
#include "tests/support/sanitizer.h"
#include "tests/support/scenes.h"
#include "worker/device/cpu/isa_dispatch.h"

namespace tessera::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

using ClusterFaults = ClusterFixture;

TEST_F(ClusterFaults, LosesNoFrameUnderRandomDisconnections) {
  temp_directory_.WriteFile("scene.gml",
                            MakeMovingSphereScene("a.exr") + MakeMovingSphereScene("b.png"));
  const Command frames = {"--frames", "1-200"};
  const std::string expected = RenderLocalDigests(frames);
  TcpFaultProxy proxy(ReadJoinFile().address(), 0.004);
  const Command worker_join = {"--join", WriteProxyJoinFile(proxy, "worker.json")};
  const Command client_join = {"--join", WriteProxyJoinFile(proxy, "join.json")};
  const std::array workers = {StartWorker("first", worker_join),
                              StartWorker("second", worker_join)};

  std::mt19937 random_engine(1);  // NOLINT(bugprone-random-generator-seed): reproducible
  for (const std::string output_directory : {"rendered", "fetched"}) {
    const auto client =
        output_directory == "rendered"
            ? StartRender(output_directory, frames + client_join)
            : StartTessera(Command{"wait", SubmitJob(frames), "--out-dir", output_directory} +
                           client_join);
    // Each disconnection waits for more output files, so the test terminates on any_port host.
    while (client->IsRunning()) {
      const size_t file_count =
          temp_directory_.ListFiles(output_directory).size() + 20 + random_engine() % 30;
      ASSERT_TRUE(WaitUntil([&] {
        return !client->IsRunning() ||
               temp_directory_.ListFiles(output_directory).size() > file_count;
      }));
      for (size_t reverse_index = 0; reverse_index < proxy.connection_count(); ++reverse_index) {
        if (random_engine() % 3 > 0) proxy.CloseConnection(reverse_index);
      }
    }
    const ProcessResult result = client->Wait();
    EXPECT_EQ(result.exit_code, 0) << result.err;
    EXPECT_THAT(result.err, HasSubstr("will keep trying"));
    EXPECT_EQ(ListFileDigests(output_directory), expected);
  }
  EXPECT_GT(GetMetric("workers_lost_total"), 2);
}

TEST_F(ClusterFaults, Transfers50MegabyteScene) {
  temp_directory_.WriteFile("scene.gml", R"(
    { /self /x /n n 0 eqi { } { x n 1 subi x 997.0 mulf 0.1 addf frac self self apply } if } /pushRandom
    [ 6000000 0.1234567 pushRandom pushRandom apply ] /values
    1.0 1.0 1.0 point [ ]
    { /v /u /face values u 5999999.0 mulf floor get u v point 1.0 0.0 1.0 } sphere
    0.0 0.0 1.0 translate 1 90.0 16 16 "a.ppm" render)");
  const auto worker = StartWorker("worker");
  const ProcessResult result = StartRender("out", {"--stats"})->Wait();
  ASSERT_EQ(result.exit_code, 0) << result.err;
  EXPECT_GT(std::stol(result.err.substr(result.err.find("\nbytes") + 6)), 50'000'000);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
}

TEST_F(ClusterFaults, Transfers8KFrame) {
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  const auto worker = StartWorker("worker");
  EXPECT_EQ(RunTessera({"wait", SubmitJob({"--size", "7680x4320"}), "--out-dir", "out"}).exit_code,
            0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests({"--size", "7680x4320"}));
}

TEST_F(ClusterFaults, ListsJobOf100000Frames) {
  temp_directory_.WriteFile("scene.gml", "1 frame 2 modi divi" + MakeMovingSphereScene());
  const auto worker = StartWorker("worker");
  const std::string job_id = SubmitJob({"--frames", "1-100000"});
  ASSERT_TRUE(WaitUntil(
      [&] { return GetJob(job_id).frames_done() > 50 && GetJob(job_id).frames_failed() > 50; }));
  EXPECT_THAT(RunTessera({"jobs", "--json"}).out, HasSubstr(R"("frames": 100000,)"));
  EXPECT_THAT(RunTessera({"jobs"}).out, testing::ContainsRegex("running +0 +[0-9]+/100000"));
}

TEST_F(ClusterFaults, IgnoresProxyVariables) {
  temp_directory_.WriteFile("scene.gml", MakeSphereScene("a.ppm"));
  const TcpFaultProxy proxy(ReadJoinFile().address());
  Command environment = {"no_proxy=", "NO_PROXY=", "no_grpc_proxy="};
  for (const char* name :
       {"grpc_proxy", "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "all_proxy"}) {
    environment.push_back(fmt::format("{}=http://{}", name, proxy.address()));
  }
  SetEnvironment(environment);
  StartCoordinator();
  const auto worker = StartWorker("worker");
  EXPECT_EQ(StartRender("out")->Wait().exit_code, 0);
  EXPECT_EQ(RunTessera({"wait", SubmitJob()}).exit_code, 0);
  EXPECT_EQ(proxy.connection_count(), 0);
}

TEST_F(ClusterFaults, RejectsPortOrStateDirectoryInUse) {
  const std::string any_port = "127.0.0.1:0";
  const auto get_startup_error = [&](const std::string& listen_address,
                                     const std::string& http_listen_address,
                                     const char* state_directory) {
    const ProcessResult result =
        RunCommand(temp_directory_, {"tessera", "serve", "--listen", listen_address, "--http",
                                     http_listen_address, "--state", state_directory});
    EXPECT_EQ(result.exit_code, 1);
    return result.err;
  };
  const std::string address = ReadJoinFile().address();
  EXPECT_EQ(get_startup_error(address, any_port, "other"),
            "tessera: error: cannot listen on " + address + ": Address already in use\n");
  EXPECT_EQ(get_startup_error(any_port, http_address(), "other"),
            "tessera: error: cannot listen on " + http_address() +
                " for --http: Address already in use\n");
  EXPECT_THAT(get_startup_error(any_port, any_port, "state"),
              HasSubstr("another coordinator is using the state directory"));
}

TEST_F(ClusterFaults, AntialiasedImageIsIndependentOfTileSize) {
  temp_directory_.WriteFile("scene.gml", MakeVariedScene("a.ppm") + MakeVariedScene("b.exr"));
  const Command options = {"--size", "101x67", "--samples", "5"};
  const std::string expected = RenderLocalDigests(options);
  const std::array workers = {StartWorker("first"), StartWorker("second")};
  for (const char* tile_size : {"1", "7", "64"}) {
    EXPECT_EQ(StartRender(tile_size, options + Command{"--tile", tile_size})->Wait().exit_code, 0);
    EXPECT_EQ(ListFileDigests(tile_size), expected) << tile_size;
  }
}

TEST_F(ClusterFaults, PixelsAreIndependentOfWorkerIsa) {
  temp_directory_.WriteFile("scene.gml", MakeVariedScene("a.exr"));
  const Command options = {"--samples", "4", "--float"};
  const std::string expected = RenderLocalDigests(options);
  for (const device::SimdIsa& isa : device::ListSupportedIsas()) {
    const std::string name(isa.name);
    const auto worker = StartWorker(name, {"--simd", name});
    EXPECT_EQ(StartRender(name, options)->Wait().exit_code, 0);
    EXPECT_EQ(ListFileDigests(name), expected) << name;
  }
}

TEST_F(ClusterFaults, FailsJobThatRepeatedlyKillsWorkersAndRunsNextJob) {
  temp_directory_.WriteFile("scene.gml", MakeLongRunningScene(1'000'000));
  temp_directory_.WriteFile("next.gml", MakeSphereScene("a.ppm"));
  const std::string job_id =
      SubmitJob({"--samples", "4096", "--frames", "1-100", "--priority", "1"});
  const std::string next_job_id = SubmitJob({}, "next.gml");
  int killed_worker_count = 0;
  // Simulates the OOM killer: each worker is killed once it has a batch in flight.
  for (; GetJob(job_id).state() == "running"; ++killed_worker_count) {
    ASSERT_LT(killed_worker_count, 20);
    auto worker = StartWorker("killed");
    ASSERT_TRUE(
        WaitUntil([&] { return IsWorkerBusy("killed") || GetJob(job_id).state() != "running"; }));
    worker.reset();
    ASSERT_TRUE(WaitUntil([&] { return !FindWorker("killed"); }));
  }
  EXPECT_GE(killed_worker_count, 5);
  const ProcessResult result = RunTessera({"wait", job_id});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, AllOf(HasSubstr(R"(cannot render "long.ppm" in frame 1)"),
                                HasSubstr("5 workers were lost on the same pixels")));
  const auto worker = StartWorker("healthy");
  EXPECT_EQ(RunTessera({"wait", next_job_id}).exit_code, 0);
}

TEST_F(ClusterFaults, NonterminatingJobsDoNotStarveOtherJobs) {
  SetEnvironment({"TESSERA_TIMEOUT=5"});
  StartCoordinator();
  temp_directory_.WriteFile(
      "infinite_loop.gml",
      "{ /self self self apply } /loop frame 1 eqi { } { loop loop apply } if");
  temp_directory_.WriteFile("slow.gml", MakeLongRunningScene(1'000'000));
  temp_directory_.WriteFile("invalid.gml", MakeSphereScene("a.ppm", "{ }"));
  temp_directory_.WriteFile("scene.gml", MakeVariedScene());
  const auto worker = StartWorker("only");
  const std::string infinite_job_id = SubmitJob({"--frames", "1-1000"}, "infinite_loop.gml");
  const std::string slow_job_id = SubmitJob({"--size", "1000x1000"}, "slow.gml");
  ASSERT_TRUE(WaitUntil([&] { return IsWorkerBusy("only"); }));
  EXPECT_TRUE(WaitForJobState(SubmitJob({}, "invalid.gml"), "failed"));
  EXPECT_EQ(StartRender("out")->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
  for (const std::string& job_id : {infinite_job_id, slow_job_id}) {
    EXPECT_EQ(GetJob(job_id).state(), "running");
    EXPECT_EQ(RunTessera({"cancel", job_id}).exit_code, 0);
    EXPECT_EQ(RunTessera({"remove", job_id}).exit_code, 0);
  }
  EXPECT_EQ(GetMetric("workers_lost_total"), 0);
}

// Returns a scene of 2^`doubling_count` glass spheres. Glass that is cut is not instanced, so the
// memory that a worker needs is proportional to that count.
std::string MakeGlassSpheresScene(int doubling_count) {
  std::string text = "{ /v /u /f u v u point 1.0 0.0 1.0 } sphere 0.9 1.5 glass /a\n";
  for (int i = 0; i < doubling_count; ++i) {
    text += fmt::format("a a {}.0 0.0 0.0 translate union /a\n", 3 << i);
  }
  return text + R"(1.0 1.0 1.0 point [ ] a { } plane 0.0 -9.0 0.0 translate difference
                   0.0 0.0 9.0 translate 2 60.0 32 32 "a.ppm" render)";
}

TEST_F(ClusterFaults, RendersSceneOnlyOnWorkerWithEnoughMemory) {
  if (kSanitized) GTEST_SKIP() << "AddressSanitizer cannot start under RLIMIT_AS";
  temp_directory_.WriteFile("scene.gml", MakeGlassSpheresScene(20));
  temp_directory_.WriteFile("small.gml", MakeVariedScene());
  SetEnvironment({"MALLOC_ARENA_MAX=1", "prlimit", "--as=700000000"});
  const auto small_worker = StartWorker("small");
  SetEnvironment({});
  const ProcessResult rejected = StartRender("out")->Wait();
  EXPECT_EQ(rejected.exit_code, 1);
  EXPECT_THAT(rejected.err, HasSubstr("MB of memory, and no worker has that much free"));
  EXPECT_TRUE(WaitForJobState(SubmitJob({}, "small.gml"), "done"));

  const auto large_worker = StartWorker("large");
  EXPECT_EQ(StartRender("out")->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
  EXPECT_EQ(GetMetric("workers_lost_total"), 0);
}

}  // namespace
}  // namespace tessera::test
