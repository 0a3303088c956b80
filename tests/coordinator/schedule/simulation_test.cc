#include "tests/support/simulation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace tessera::test {
namespace {

SimulationConfig MakeRandomConfig(uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto sample_int = [&](int min_value, int max_value) {
    return std::uniform_int_distribution(min_value, max_value)(random);
  };
  const auto sample_fault_probability = [&] { return std::max(sample_int(-10, 20), 0) / 100.0; };
  return {.seed = seed,
          .image_count = sample_int(1, 4),
          .tiling = {{sample_int(0, 5), sample_int(0, 5), sample_int(1, 70), sample_int(1, 70)},
                     16,
                     sample_int(1, 40),
                     1000},
          .image_seconds = sample_int(1, 300) / 100.0,
          .max_cost_ratio = static_cast<double>(sample_int(1, 200)),
          .worker_speeds = MakeWorkerSpeeds(sample_int(1, 8), sample_int(1, 10)),
          .round_trip_seconds = sample_int(0, 50) / 1000.0,
          .crash_probability = sample_fault_probability(),
          .stall_probability = sample_fault_probability(),
          .delay_probability = sample_fault_probability(),
          .duplicate_probability = sample_fault_probability()};
}

TEST(Simulation, AssemblesEachPixelOnceUnderWorkerFaults) {
  int64_t superseded_batch_count = 0;
  for (uint64_t seed = 1; seed <= 3000; ++seed) {
    const SimulationConfig config = MakeRandomConfig(seed);
    const image::Rect& bounds = config.tiling.bounds;
    std::vector<int> result_counts(config.image_count * bounds.area());
    const SimulationResult result =
        RunSimulation(config, [&](const schedule::BatchAssignment& batch) {
          ASSERT_TRUE(schedule::ContainsRect(bounds, batch.rect)) << "seed " << seed;
          for (int y = batch.rect.y - bounds.y; y < batch.rect.bottom() - bounds.y; ++y) {
            for (int x = batch.rect.x - bounds.x; x < batch.rect.right() - bounds.x; ++x) {
              ++result_counts.at(((batch.image_id - 1) * bounds.height + y) * bounds.width + x);
            }
          }
        });
    ASSERT_TRUE(result.is_finished) << "seed " << seed;
    ASSERT_EQ(std::ranges::count(result_counts, 1), std::ssize(result_counts)) << "seed " << seed;
    superseded_batch_count += result.superseded_batch_count;
  }
  EXPECT_GT(superseded_batch_count, 1000) << "too few speculative copies were exercised";
}

TEST(Simulation, BoundsOpenImagesInLongJob) {
  SimulationConfig config = {.tiling = {{0, 0, 64, 64}, 16, 32},
                             .image_seconds = 0.05,
                             .worker_speeds = MakeWorkerSpeeds(8, 3)};
  config.image_count = 10'000;
  EXPECT_LE(RunSimulation(config).max_open_images, 5 * config.worker_speeds.size());
}

// An hour on 64 threads, where the sky above costs a hundredth of the object in the middle.
TEST(Simulation, KeepsThreadsBusyAndEstimatesTimeOfSlowStill) {
  for (const int block_size : {1, 8}) {
    const SimulationResult result = RunSimulation(
        {.tiling = {{0, 0, 1920, 1080}, 16, 32, 20'000, /*sample_count=*/65'536, block_size},
         .image_seconds = 3600 * 64,
         .max_cost_ratio = 100,
         .worker_speeds = MakeWorkerSpeeds(4, 2),
         .thread_count = 16});
    EXPECT_GT(result.efficiency, 0.95) << block_size;
    EXPECT_LT(result.max_estimate_error, 0.25) << block_size;
  }
}

TEST(Simulation, DoesNotDuplicateBatchesWhosePixelsAreMerelySlow) {
  const SimulationResult result =
      RunSimulation({.image_count = 8,
                     .tiling = {{0, 0, 1920, 1080}, 16, 32, 20'000, /*sample_count=*/16'384},
                     .image_seconds = 36'000,
                     .max_cost_ratio = 25,
                     .worker_speeds = MakeWorkerSpeeds(30, 10),
                     .thread_count = 8});
  EXPECT_GT(result.efficiency, 0.95);
}

}  // namespace
}  // namespace tessera::test
