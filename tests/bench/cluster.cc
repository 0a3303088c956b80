// Prints the cluster measurements of docs/performance.md. No benchmark fails for being slow.
//
//   build/tests/cluster_bench [SCENE] [--gtest_filter=ClusterBench.Sequence]
//
// SCENE defaults to scenes/gears.gml. $SIMD selects the instruction set.

#include <absl/time/clock.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <list>
#include <map>
#include <random>
#include <thread>

#include "common/base/compression.h"
#include "common/base/stopwatch.h"
#include "common/system/atomic_file.h"
#include "tests/bench/simd_isa.h"
#include "tests/support/cluster_fixture.h"
#include "tests/support/fake_worker.h"
#include "tests/support/scenes.h"
#include "tests/support/simulation.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;

constexpr int kRunCount = 3;

fs::path& GetScenePath() {
  static fs::path path = GetSourceDirectory() / "scenes/gears.gml";
  return path;
}

double GetCpuSeconds(const Process& process) {
  clockid_t clock = 0;
  timespec time = {};
  TESSERA_CHECK(clock_getcpuclockid(process.pid(), &clock) == 0 &&
                clock_gettime(clock, &time) == 0);
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(time));
}

// Returns the peak resident memory of `process`, or 0 if it has exited.
double GetPeakMegabytes(const Process& process) {
  std::ifstream status(fmt::format("/proc/{}/status", process.pid()));
  double kilobytes = 0;
  for (std::string token; status >> token;) {
    if (token == "VmHWM:") status >> kilobytes;
  }
  return kilobytes / 1024;
}

double ComputeMedian(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

class ClusterBench : public ClusterFixture {
 protected:
  std::unique_ptr<Process> StartBenchWorker(const std::string& name, const Command& options = {}) {
    return StartWorker(name, Command{"--simd", GetBenchmarkIsaName()} + options);
  }

  // Returns the wall time of `run`, which must return a successful ProcessResult.
  template <typename Run>
  double TimeRun(const Run& run) {
    fs::remove_all(temp_directory_ / "out");
    const Stopwatch stopwatch;
    const ProcessResult result = run();
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return stopwatch.elapsed_seconds();
  }

  double TimeLocalRender(const Command& scene) {
    return TimeRun([&] {
      return RunCommand(temp_directory_,
                        Command{"tessera", "render", "--out-dir", "out", "--threads", "2", "--simd",
                                GetBenchmarkIsaName()} +
                            scene);
    });
  }
  double TimeClusterRender(const Command& scene) {
    return TimeRun([&] { return RunTessera(Command{"render", "--out-dir", "out"} + scene); });
  }
  double TimeSubmitAndWait(const Command& scene) {
    std::string job_id;
    const double seconds = TimeRun([&] {
      job_id = SubmitJob({scene.begin() + 1, scene.end()}, scene[0]);
      return RunTessera({"wait", job_id, "--out-dir", "out"});
    });
    // The next run would reuse the job's images.
    EXPECT_EQ(RunTessera({"remove", job_id}).exit_code, 0);
    return seconds;
  }

  static Command MakeSequenceArguments(const std::string& frames) {
    return {GetScenePath(), "--frames", frames,     "--size", "1920x1080",
            "--samples",    "4",        "--format", "exr"};
  }
};

TEST_F(ClusterBench, Sequence) {
  const Command arguments = MakeSequenceArguments("1-24");
  const TcpFaultProxy delay_proxy(ReadJoinFile().address(), 0.020);
  std::map<std::string, std::vector<double>> seconds;
  std::map<std::string, std::vector<double>> cpu_ratios;
  for (int run = 0; run < kRunCount; ++run) {
    seconds["local, 2 threads"].push_back(TimeLocalRender(arguments));
    for (const std::string mode : {"render --join", "render --join, 20 ms", "submit and wait"}) {
      const Command join = {"--join", mode.ends_with("ms")
                                          ? WriteProxyJoinFile(delay_proxy, "worker.json")
                                          : "state/worker.json"};
      const std::array workers = {StartBenchWorker("first", join),
                                  StartBenchWorker("second", join)};
      const double start_cpu_seconds = GetCpuSeconds(*coordinator_);
      seconds[mode].push_back(mode.starts_with("render") ? TimeClusterRender(arguments)
                                                         : TimeSubmitAndWait(arguments));
      cpu_ratios[mode].push_back((GetCpuSeconds(*coordinator_) - start_cpu_seconds) /
                                 (GetCpuSeconds(*workers[0]) + GetCpuSeconds(*workers[1])));
    }
  }
  for (const auto& [mode, times] : seconds) {
    fmt::print("{:22}{:6.2f} s ({:.2f} to {:.2f}), {:+.1f}% relative to local", mode,
               ComputeMedian(times), std::ranges::min(times), std::ranges::max(times),
               100 * (ComputeMedian(times) / ComputeMedian(seconds["local, 2 threads"]) - 1));
    if (cpu_ratios.contains(mode)) {
      fmt::print(", coordinator's CPU {:.2f}% of workers'", 100 * ComputeMedian(cpu_ratios[mode]));
    }
    fmt::print("\n");
  }
  fmt::print(
      "a frame is {:.1f} MB\n",
      1e-6 * fs::file_size(temp_directory_ / ("out/" + temp_directory_.ListFiles("out")[0])));
}

TEST_F(ClusterBench, PathSequence) {
  const std::array workers = {StartBenchWorker("first"), StartBenchWorker("second")};
  const double start_cpu_seconds = GetCpuSeconds(*coordinator_);
  const double seconds =
      TimeSubmitAndWait({GetSourceDirectory() / "scenes/billiards.gml", "--frames", "11-14",
                         "--size", "1280x720", "--samples", "64", "--format", "exr"});
  fmt::print("{:.1f} s, coordinator's CPU {:.2f}% of workers'\n", seconds,
             100 * (GetCpuSeconds(*coordinator_) - start_cpu_seconds) /
                 (GetCpuSeconds(*workers[0]) + GetCpuSeconds(*workers[1])));
}

TEST_F(ClusterBench, SuspendedWorker) {
  const Command arguments = MakeSequenceArguments("1-8");
  const auto healthy_worker = StartBenchWorker("healthy");
  auto faulty_worker = StartBenchWorker("faulty");
  const double baseline_seconds = TimeClusterRender(arguments);
  for (const double fraction : {0.1, 0.5, 0.9}) {
    // SIGKILL at the same time is the baseline: it costs only the worker's capacity.
    std::map<int, double> seconds;
    for (const int signal : {SIGKILL, SIGSTOP}) {
      faulty_worker.reset();
      faulty_worker = StartBenchWorker("faulty");
      const std::jthread signal_thread([&] {
        absl::SleepFor(absl::Seconds(fraction * baseline_seconds));
        faulty_worker->SendSignal(signal);
      });
      seconds[signal] = TimeClusterRender(arguments);
    }
    fmt::print(
        "suspended at {:.0f}% of {:.2f} s: ends at {:.2f} s; killed: {:.2f} s; ideal: {:.2f} s\n",
        100 * fraction, baseline_seconds, seconds[SIGSTOP], seconds[SIGKILL],
        baseline_seconds * (2 - fraction));
  }
}

TEST_F(ClusterBench, SmallFrames) {
  temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene());
  const Command arguments = {"scene.gml", "--frames", "1-1000", "--size", "64x64"};
  const std::array workers = {StartBenchWorker("first"), StartBenchWorker("second")};
  std::map<std::string, std::vector<double>> seconds;
  for (int run = 0; run < kRunCount; ++run) {
    seconds["local, 2 threads"].push_back(TimeLocalRender(arguments));
    seconds["render --join"].push_back(TimeClusterRender(arguments));
    seconds["submit and wait"].push_back(TimeSubmitAndWait(arguments));
    const Stopwatch stopwatch;
    for (int i = 0; i < 1000; ++i) {
      TESSERA_CHECK(sys::AtomicFile::WriteContents(temp_directory_ / fmt::format("out/{}", i),
                                                   std::string(64 * 64 * 3, 'x'), 0600)
                        .ok());
    }
    seconds["only syncing files"].push_back(stopwatch.elapsed_seconds());
  }
  for (const auto& [mode, times] : seconds)
    fmt::print("{:22}{:5.0f} frames/s\n", mode, 1000 / ComputeMedian(times));
}

TEST_F(ClusterBench, Memory) {
  temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene());
  for (const char* frames : {"1-100", "1-100000"}) {
    StartCoordinator();
    const std::array workers = {StartBenchWorker("first"), StartBenchWorker("second")};
    const Stopwatch stopwatch;
    const auto client =
        StartTessera({"wait", SubmitJob({"--frames", frames, "--size", "16x16"}), "--quiet"});
    double client_megabytes = 0;
    for (; client->IsRunning(); absl::SleepFor(absl::Milliseconds(10))) {
      client_megabytes = std::max(client_megabytes, GetPeakMegabytes(*client));
    }
    EXPECT_EQ(client->Wait().exit_code, 0);
    fmt::print(
        "frames {:9} in {:5.1f} s: coordinator {:.1f} MB, worker {:.1f} MB, client {:.1f} MB\n",
        frames, stopwatch.elapsed_seconds(), GetPeakMegabytes(*coordinator_),
        GetPeakMegabytes(*workers[0]), client_megabytes);
  }
}

TEST_F(ClusterBench, JobList) {
  temp_directory_.WriteFile("scene.gml", MakeMovingSphereScene());
  SubmitJob({"--frames", "1-1000"});
  coordinator_.reset();
  ASSERT_EQ(
      RunCommand(temp_directory_, {"sqlite3", "state/jobs.sqlite", kAdd11000JobsSql}).exit_code, 0);
  StartCoordinator();
  for (const Command& command : {Command{"jobs"}, Command{"jobs", "--json"}}) {
    std::vector<double> times(kRunCount);
    std::ranges::generate(times, [&] { return TimeRun([&] { return RunTessera(command); }); });
    fmt::print("{:12} {:.2f} s; coordinator {:.0f} MB\n", fmt::to_string(fmt::join(command, " ")),
               ComputeMedian(times), GetPeakMegabytes(*coordinator_));
  }
}

TEST_F(ClusterBench, Cancellation) {
  const auto worker = StartBenchWorker("first");
  // The last scene is cancelled while the worker compiles it.
  for (const auto& [path, define] : {std::pair("tests/regressions/many_lights.gml", "N=20000"),
                                     {"tests/regressions/nested_csg.gml", "N=1000"},
                                     {"tests/bench/scenes/swarm.gml", "COUNT=1000000"}}) {
    const std::string job_id =
        SubmitJob({"-D", define, "--samples", "64"}, GetSourceDirectory() / path);
    const double idle_cpu_seconds = GetCpuSeconds(*worker);
    ASSERT_TRUE(WaitUntil([&] { return GetCpuSeconds(*worker) > idle_cpu_seconds + 1.5; }));
    const Stopwatch stopwatch;
    EXPECT_EQ(RunTessera({"cancel", job_id}).exit_code, 0);
    EXPECT_TRUE(WaitUntil([&] { return !IsWorkerBusy("first"); }));
    fmt::print("{:36} {:.2f} s\n", path, stopwatch.elapsed_seconds());
  }
}

// Returns a result of realistic size: a quarter of the raw pixel bytes for an encoded band, and
// half for a strip that is only compressed for transfer.
proto::BatchResult MakeFakeResult(const proto::Batch& batch, const image::PixelLayout& layout) {
  static const std::string noise = [] {
    std::string bytes(size_t{1} << 20, '\0');
    std::ranges::generate(bytes, std::mt19937(1));  // NOLINT(bugprone-random-generator-seed)
    return bytes;
  }();
  proto::BatchResult result;
  result.set_id(batch.id());
  for (const image::Rect& rect : layout.SplitIntoStrips(GetBatchRect(batch))) {
    proto::Strip& strip = *result.add_strips();
    const size_t size = layout.GetByteCount(rect);
    strip.set_compressed(!layout.IsCompressed(rect));
    strip.set_data(strip.compressed() ? Compress(noise.substr(0, size / 2).append(size / 2, '\0'))
                                      : noise.substr(0, size / 4));
  }
  return result;
}

TEST_F(ClusterBench, FakeWorkers) {
  constexpr int kWorkerCount = 500;
  constexpr int kFrameCount = 1000;
  constexpr double kFrameSeconds = 60;
  std::list<FakeWorker> workers;
  for (int i = 0; i < kWorkerCount; ++i) {
    workers.emplace_back(ReadJoinFile("worker.json"), std::to_string(i),
                         [](const proto::Batch& batch, const image::PixelLayout& layout) {
                           const Stopwatch stopwatch;
                           proto::BatchResult result = MakeFakeResult(batch, layout);
                           const double seconds = kFrameSeconds * GetBatchRect(batch).area() /
                                                  layout.data_window().area();
                           absl::SleepFor(absl::Seconds(seconds - stopwatch.elapsed_seconds()));
                           result.mutable_counters()->set_trace_seconds(seconds);
                           return result;
                         });
  }
  ASSERT_TRUE(WaitUntil([&] { return GetMetric("workers") == kWorkerCount; }));

  temp_directory_.WriteFile(
      "sequence.gml",
      fmt::format(
          R"({} 0.2 0.2 0.2 point lights scene time rotatez 4 60.0 1920 1080 "a.exr" render)",
          kVariedSolids));
  const double start_cpu_seconds = GetCpuSeconds(*coordinator_);
  const double seconds =
      TimeSubmitAndWait({"sequence.gml", "--frames", fmt::format("1-{}", kFrameCount)});
  fmt::print(
      "{} workers, {} frames in {:.1f} s: {:.1f}% of worker time spent on accepted results\n",
      kWorkerCount, kFrameCount, seconds,
      100 * kFrameCount * kFrameSeconds / kWorkerCount / seconds);
  fmt::print("{:.0f} batches, {:.1f} GB stored; the coordinator used {:.2f} cores and {:.0f} MB\n",
             GetMetric("batches_total"), 1e-9 * GetMetric("stored_bytes"),
             (GetCpuSeconds(*coordinator_) - start_cpu_seconds) / seconds,
             GetPeakMegabytes(*coordinator_));
}

TEST(SchedulerSimulation, ThousandWorkers) {
  const auto run = [](const std::string& label, int image_count, double image_seconds,
                      double max_cost_ratio) {
    const SimulationResult result = RunSimulation({.image_count = image_count,
                                                   .image_seconds = image_seconds,
                                                   .max_cost_ratio = max_cost_ratio,
                                                   .worker_speeds = MakeWorkerSpeeds(1000, 10)});
    EXPECT_TRUE(result.is_finished);
    fmt::print("{:34}{:5.1f}% in {:6.1f} s, {} batches\n", label, 100 * result.efficiency,
               result.elapsed_seconds, result.batch_count);
  };
  for (const int seconds : {60, 50, 40, 30, 10})
    run(fmt::format("2000 frames of {} s", seconds), 2000, seconds, 25);
  for (const int max_cost_ratio : {1, 25, 100})
    run(fmt::format("one image of 1 h, cost ratio {}", max_cost_ratio), 1, 3600, max_cost_ratio);
}

TEST(SchedulerSimulation, PathTracedAnimation) {
  const SimulationResult result =
      RunSimulation({.image_count = 240,
                     .tiling = {{0, 0, 1920, 1080}, 16, 32, 20'000, /*sample_count=*/16'384},
                     .image_seconds = 36'000,
                     .prepare_seconds = 0.2,
                     .max_cost_ratio = 25,
                     .worker_speeds = MakeWorkerSpeeds(1000, 10),
                     .thread_count = 8});
  EXPECT_TRUE(result.is_finished);
  fmt::print("{:5.1f}% in {:6.1f} s, {} batches\n", 100 * result.efficiency, result.elapsed_seconds,
             result.batch_count);
}

}  // namespace
}  // namespace tessera::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc > 1) tessera::test::GetScenePath() = std::filesystem::absolute(argv[1]);
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return RUN_ALL_TESTS();
}
