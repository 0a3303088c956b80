#include "coordinator/schedule/batch_size_estimator.h"

#include <algorithm>

namespace tessera::schedule {
namespace {

// The target duration of a batch: long enough to amortize its messages, and short enough that
// little work is lost with a worker.
constexpr double kTargetBatchSeconds = 0.1;
// A batch may take this long in order to cover a full band, which the worker can then encode.
constexpr double kMaxBatchSeconds = 2;
// Near the end of a job, a batch takes 1/kTailBatchCount of the remaining time, but at least
// kMinBatchSeconds, so that the workers finish together.
constexpr double kMinBatchSeconds = 0.005;
constexpr double kTailBatchCount = 16;
// In a large cluster, batches are long enough that all workers together stay below this rate, which
// the coordinator can sustain.
constexpr double kMaxBatchesPerSecond = 1000;
// Batches do not shrink below this fraction of the job's duration so far, since a closer finish
// gains nothing.
constexpr double kMinDurationFraction = 0.001;
// A batch covers a full band while each worker has time for this many, since the coordinator has to
// encode partial bands.
constexpr double kTailBandCount = 2;
// The limit on a batch's size relative to the previous one, since its pixels may cost far more.
constexpr double kMaxGrowthFactor = 4;
// A batch's pixels should still be in cache when they are encoded, and must fit in a message.
constexpr double kMaxPixelsPerThread = 128 << 10;
// The limit at the start of a job: in a short job, page faults on larger buffers cost more than the
// saved messages.
constexpr double kMaxInitialPixelsPerThread = 32 << 10;
constexpr double kMaxBatchPixels = 2 << 20;

}  // namespace

void BatchSizeEstimator::RecordBatch(WorkerId worker_id, int64_t pixels,
                                     const BatchTiming& timing) {
  const auto pixel_count = static_cast<double>(pixels);
  const double seconds = ClampSeconds(timing.trace_seconds);
  Measurement& latest = latest_measurements_[worker_id];
  latest = {seconds / pixel_count, std::max(pixel_count, latest.pixel_count / 2)};
  const double decay = 1 - 0.25 / static_cast<double>(latest_measurements_.size());
  decayed_seconds_ = decayed_seconds_ * decay + seconds;
  decayed_pixels_ = decayed_pixels_ * decay + pixel_count;
  total_seconds_ += seconds;
  if (timing.prepare_seconds > 0) prepare_seconds_ = ClampSeconds(timing.prepare_seconds);
}

void BatchSizeEstimator::RecordCancelledBatch(WorkerId worker_id, int64_t pixels, double seconds) {
  if (decayed_pixels_ == 0) return;
  Measurement& latest = latest_measurements_[worker_id];
  latest.seconds_per_pixel =
      std::max(latest.seconds_per_pixel, ClampSeconds(seconds) / static_cast<double>(pixels));
}

BatchSizeEstimator::BatchSize BatchSizeEstimator::ComputeBatchSize(
    const BatchSizeRequest& request) const {
  const double thread_count = request.thread_count;
  const double max_pixels_per_thread =
      total_seconds_ < kTargetBatchSeconds ? kMaxInitialPixelsPerThread : kMaxPixelsPerThread;
  const double remaining_pixels_per_thread =
      request.remaining_pixels / request.cluster_thread_count;
  // However slow the pixels are, each thread gets one.
  const double min_pixels =
      std::max(std::min(remaining_pixels_per_thread, 1.0) * thread_count, 1.0);
  const auto clamp_pixel_count = [&](double count) {
    return static_cast<int64_t>(std::max(
        std::min({count, max_pixels_per_thread * thread_count, kMaxBatchPixels}), min_pixels));
  };
  const double probe_pixels =
      thread_count * std::min(static_cast<double>(request.probe_pixels),
                              remaining_pixels_per_thread / kTailBatchCount / kMaxGrowthFactor);
  if (decayed_pixels_ == 0) {
    return {clamp_pixel_count(probe_pixels),
            kTargetBatchSeconds / static_cast<double>(clamp_pixel_count(probe_pixels))};
  }

  const auto entry = latest_measurements_.find(request.worker_id);
  const Measurement measurement =
      entry == latest_measurements_.end() ? Measurement{seconds_per_pixel(), 0} : entry->second;
  const double wall_seconds_per_pixel = measurement.seconds_per_pixel / thread_count;
  const double band_seconds = static_cast<double>(request.band_pixels) * wall_seconds_per_pixel;
  const double remaining_seconds = remaining_pixels_per_thread * seconds_per_pixel();
  const double tail_seconds =
      std::max(remaining_seconds / kTailBatchCount,
               kMinDurationFraction * total_seconds_ / request.cluster_thread_count);
  double seconds =
      std::min(std::clamp(band_seconds, kTargetBatchSeconds, kMaxBatchSeconds), tail_seconds);
  if (band_seconds <= std::min(kMaxBatchSeconds, remaining_seconds / kTailBandCount)) {
    seconds = std::max(seconds, band_seconds);
  }
  const double pixels =
      std::min(seconds / wall_seconds_per_pixel,
               std::max(measurement.pixel_count * kMaxGrowthFactor, probe_pixels));
  const double min_seconds = std::max(
      kMinBatchSeconds, static_cast<double>(latest_measurements_.size()) / kMaxBatchesPerSecond);
  return {clamp_pixel_count(std::max(pixels, min_seconds / wall_seconds_per_pixel)),
          wall_seconds_per_pixel};
}

}  // namespace tessera::schedule
