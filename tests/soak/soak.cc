// Renders 5,000 frames, as 20 jobs, on a cluster with continuous fault injection.
// docs/reliability.md describes the test.
//
// A restarted process cannot reveal a leak, so one worker is only ever suspended, and the
// coordinator is not killed in the second half. Those two processes are measured after each job.

#include <absl/time/clock.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <random>
#include <span>

#include "common/base/stopwatch.h"
#include "tests/common/extended_scene.h"
#include "tests/soak/resource_usage.h"
#include "tests/support/cluster_fixture.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

constexpr int kJobCount = 20;
constexpr int kFramesPerJob = 250;
constexpr std::array kUserNames = {"ann", "bob", "cy"};
constexpr double kJobTimeoutSeconds = 120;
// The peer timeout. A worker is suspended for up to twice this long, so it sometimes disconnects.
constexpr int kPeerTimeoutSeconds = 2;

// Returns a scene whose geometry and shader differ in each frame, so that every cache misses.
std::string MakeAnimatedScene() {
  return fmt::format(R"({}
    "texture.ppm" image /texture
    {{ /v /u /face texture u time addf v texel 0.8 0.2 9.0 }} sphere 0.4 1.4 glass
    0.4 uscale time 50.0 mulf sin 0.6 2.0 translate /glassSphere
    0.2 0.2 0.2 point lights scene glassSphere union time 7.0 mulf rotatez 4 60.0 256 144 "frame" render)",
                     kVariedSolids);
}

Command MakeJobOptions(int job_index) {
  static constexpr std::array kFormats = {"exr", "png", "ppm"};
  const std::string format = kFormats[job_index % kFormats.size()];
  Command options = {
      "--frames",
      fmt::format("{}-{}", job_index * kFramesPerJob + 1, (job_index + 1) * kFramesPerJob),
      "--format", format};
  if (job_index % 5 != 1) return options;
  return options + Command{"--integrator", "path", "--samples", "2"};
}

// Expects the median of the last three values in `series` to exceed the maximum of the first three
// by at most `tolerance`.
void ExpectNoGrowth(const std::string& label, std::span<const int64_t> series, int64_t tolerance) {
  const int64_t early = std::ranges::max(series.first(3));
  std::array<int64_t, 3> late;
  std::ranges::partial_sort_copy(series.last(3), late);
  fmt::print("{:28}{:8}{:8}\n", label, early, late[1]);
  EXPECT_LE(late[1], early + tolerance) << label << " keeps growing";
}

void ExpectNoGrowth(const std::string& process_name, std::span<const ResourceUsage> usages) {
  const auto series = [&](int64_t ResourceUsage::* field) {
    std::vector<int64_t> values(usages.size());
    std::ranges::transform(usages, values.begin(), field);
    return values;
  };
  ExpectNoGrowth(process_name + ", kB", series(&ResourceUsage::memory_kilobytes), 1024);
  ExpectNoGrowth(process_name + ", descriptors", series(&ResourceUsage::descriptor_count), 0);
  // The size of gRPC's thread pool varies.
  ExpectNoGrowth(process_name + ", threads", series(&ResourceUsage::thread_count), 2);
}

class Soak : public ClusterFixture {
 protected:
  Soak() {
    temp_directory_.WriteFile("scene.gml", MakeAnimatedScene());
    temp_directory_.WriteFile("texture.ppm", kTexturePpm);
    SetEnvironment({fmt::format("TESSERA_TIMEOUT={}", kPeerTimeoutSeconds)});
    StartCoordinator();
    for (const char* const name : kUserNames) AddUser(name);
    for (WorkerProcess& worker : workers_) worker.process = StartWorker(worker.name);
  }

  // Runs every fourth job with `render --join`, and the others with `submit`, `wait` and `remove`.
  // The users take turns, and a job of the next user competes for the workers.
  void RunJob(int job_index) {
    const auto as_user = [](int index) {
      return Command{"--join", fmt::format("{}.json", kUserNames[index % kUserNames.size()])};
    };
    const Command options = MakeJobOptions(job_index) + as_user(job_index);
    const Command rival_options = {"--frames", "1-20", "--integrator", "path", "--samples", "4"};
    const std::string rival_id = SubmitJob(rival_options + as_user(job_index + 1));
    const std::string job_id = job_index % 4 == 3 ? "" : SubmitJob(options);
    const auto client =
        job_id.empty()
            ? StartRender("out", options)
            : StartTessera(Command{"wait", job_id, "--out-dir", "out"} + as_user(job_index));
    // Faults are triggered by frame count, so their number does not depend on the host's speed.
    size_t next_fault_frame_count = GenerateInt(10, 30);
    for (const Stopwatch stopwatch; client->IsRunning(); absl::SleepFor(absl::Milliseconds(20))) {
      ASSERT_LT(stopwatch.elapsed_seconds(), kJobTimeoutSeconds)
          << client->err() << coordinator_->err();
      ResumeWorkersDueBy(absl::Now());
      if (temp_directory_.ListFiles("out").size() < next_fault_frame_count) continue;
      next_fault_frame_count += GenerateInt(10, 30);
      ASSERT_NO_FATAL_FAILURE(InjectFault(job_index < kJobCount / 2));
    }
    ASSERT_EQ(client->Wait().exit_code, 0) << client->err();
    ASSERT_EQ(temp_directory_.ListFiles("out").size(), kFramesPerJob);
    ASSERT_EQ(ListFileDigests("out"), RenderLocalDigests(MakeJobOptions(job_index)));
    std::filesystem::remove_all(temp_directory_ / "out");
    ASSERT_EQ(RunTessera({"wait", rival_id, "--out-dir", "out"}).exit_code, 0);
    if (rival_digests_.empty()) rival_digests_ = RenderLocalDigests(rival_options);
    ASSERT_EQ(ListFileDigests("out"), rival_digests_);
    std::filesystem::remove_all(temp_directory_ / "out");
    ASSERT_TRUE(job_id.empty() || WaitForJobState(job_id, "done"));
    ASSERT_EQ(RunTessera({"remove", "--finished", "--all-users"}).exit_code, 0);
  }

  void WaitUntilIdle() {
    ResumeWorkersDueBy(absl::InfiniteFuture());
    for (const WorkerProcess& worker : workers_) {
      ASSERT_TRUE(worker.process->IsRunning()) << worker.process->err();
      ASSERT_TRUE(WaitUntil([&] { return FindWorker(worker.name) && !IsWorkerBusy(worker.name); }));
    }
    ASSERT_THAT(temp_directory_.ListFiles("state/jobs"), testing::IsEmpty());
  }

  const Process& persistent_worker() const { return *workers_.front().process; }

  const int seed_ = testing::UnitTest::GetInstance()->random_seed();
  std::map<std::string, int> fault_counts_;

 private:
  struct WorkerProcess {
    std::string name;
    std::unique_ptr<Process> process;
    std::optional<absl::Time> resume_time;
  };

  int GenerateInt(int min, int max) { return std::uniform_int_distribution(min, max)(random_); }

  // Injects a random fault. Fails if the process to be killed has already exited.
  void InjectFault(bool may_kill_coordinator) {
    const int fault_choice = GenerateInt(may_kill_coordinator ? 0 : 2, 7);
    if (fault_choice < 2) {
      ASSERT_TRUE(coordinator_->IsRunning()) << coordinator_->err();
      StartCoordinator();
      ++fault_counts_["coordinator killed"];
    } else if (fault_choice < 5) {
      WorkerProcess& worker = workers_[GenerateInt(0, 2)];
      worker.process->SendSignal(SIGSTOP);
      worker.resume_time =
          absl::Now() + absl::Milliseconds(GenerateInt(0, 2000 * kPeerTimeoutSeconds));
      ++fault_counts_["worker suspended"];
    } else {
      WorkerProcess& worker = workers_[GenerateInt(1, 2)];
      ASSERT_TRUE(worker.process->IsRunning()) << worker.process->err();
      const bool is_graceful = fault_choice == 7 && !worker.resume_time;
      worker.process->SendSignal(is_graceful ? SIGTERM : SIGKILL);
      ASSERT_EQ(worker.process->Wait().exit_code, is_graceful ? 0 : 128 + SIGKILL);
      worker = {worker.name, StartWorker(worker.name)};
      ++fault_counts_[is_graceful ? "worker terminated and restarted"
                                  : "worker killed and restarted"];
    }
  }

  void ResumeWorkersDueBy(absl::Time time) {
    for (WorkerProcess& worker : workers_) {
      if (!worker.resume_time || *worker.resume_time > time) continue;
      worker.process->SendSignal(SIGCONT);
      worker.resume_time.reset();
    }
  }

  std::string rival_digests_;
  std::mt19937 random_ = std::mt19937(seed_);
  std::array<WorkerProcess, 3> workers_ = {{{"persistent"}, {"second"}, {"third"}}};
};

TEST_F(Soak, MatchesLocalRenderWithoutLeaksUnderFaults) {
  fmt::print("--gtest_random_seed={}\n", seed_);
  fmt::print(
      "frames  coordinator: kB, descriptors, threads  worker: the same  state directory: kB\n");
  std::vector<ResourceUsage> coordinator;
  std::vector<ResourceUsage> worker;
  std::vector<int64_t> state;
  for (int job_index = 0; job_index < kJobCount; ++job_index) {
    ASSERT_NO_FATAL_FAILURE(RunJob(job_index));
    ASSERT_NO_FATAL_FAILURE(WaitUntilIdle());
    const auto measure = [](const Process& process, std::vector<ResourceUsage>& usages) {
      const ResourceUsage& usage = usages.emplace_back(MeasureIdleUsage(process));
      return fmt::format("{:8}{:4}{:4}", usage.memory_kilobytes, usage.descriptor_count,
                         usage.thread_count);
    };
    fmt::print("{:6}{:>39}{:>18}{:21}\n", (job_index + 1) * kFramesPerJob,
               measure(*coordinator_, coordinator), measure(persistent_worker(), worker),
               state.emplace_back(GetDirectoryKilobytes(temp_directory_ / "state")));
    std::fflush(stdout);
  }

  for (const auto& [fault, count] : fault_counts_) fmt::print("{:30}{:6}\n", fault, count);
  EXPECT_EQ(fault_counts_.size(), 4) << "at least one fault type was never injected";
  fmt::print("{:28}{:>8}{:>8}\n", "", "early", "late");
  ExpectNoGrowth("coordinator", std::span(coordinator).subspan(kJobCount / 2));
  ExpectNoGrowth("worker", worker);
  ExpectNoGrowth("state directory, kB", state, 64);
}

}  // namespace
}  // namespace tessera::test
