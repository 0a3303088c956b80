// A discrete-event simulation of one job, with the real scheduler and simulated workers, network
// and clock. The result is deterministic for a given config.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "coordinator/schedule/scheduler.h"

namespace tessera::test {

struct SimulationConfig {
  uint64_t seed = 1;

  int image_count = 1;
  schedule::ImageTiling tiling = {{0, 0, 1920, 1080}, 16, 32, 20'000};
  // On a thread of speed 1.
  double image_seconds = 60;
  double prepare_seconds = 0.005;
  // On the coordinator, for each image.
  double evaluate_seconds = 0.002;
  // On the coordinator, for each result, one at a time. ClusterBench.FakeWorkers measures it.
  double result_seconds = 0.0013;
  // The ratio of the highest cost of a pixel to the lowest.
  double max_cost_ratio = 1;

  // The relative speed of each worker's threads.
  std::vector<double> worker_speeds;
  // Of each worker. A pixel is not divided among threads.
  int thread_count = 1;
  // The coordinator's link, in each direction.
  double link_bytes_per_second = 117e6;
  double round_trip_seconds = 0.001;
  // A full band has the file format's compression, and a smaller strip compresses less.
  double band_bytes_per_pixel = 2;
  double strip_bytes_per_pixel = 4;

  // The probability of each fault, per batch.
  double crash_probability = 0;      // the worker crashes, and one or two others join later
  double stall_probability = 0;      // the worker stalls, temporarily or permanently
  double delay_probability = 0;      // the result arrives after later ones
  double duplicate_probability = 0;  // the result arrives twice
};

struct SimulationResult {
  bool is_finished = false;
  double elapsed_seconds = 0;
  // The ideal duration, with no idle or duplicated work, divided by `elapsed_seconds`.
  double efficiency = 0;
  int64_t batch_count = 0;
  int64_t superseded_batch_count = 0;
  size_t max_open_images = 0;
  // The largest relative error of the estimated remaining time, from 10% to 90% of the duration.
  // Infinite if an estimate was missing.
  double max_estimate_error = 0;
};

// Calls `on_result` for each batch result that the scheduler accepts. Image IDs start at 1.
SimulationResult RunSimulation(
    const SimulationConfig& config,
    const std::function<void(const schedule::BatchAssignment&)>& on_result = {});

// Returns speeds that are evenly spaced from 1 to `ratio`, and then scaled to a mean of 1.
std::vector<double> MakeWorkerSpeeds(int worker_count, double ratio);

}  // namespace tessera::test
