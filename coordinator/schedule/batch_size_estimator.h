// Measures the cost of one job's pixels, and chooses the size of its next batch.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstdint>

namespace tessera::schedule {

using WorkerId = uint64_t;

// Thread time, as the worker reports it.
struct BatchTiming {
  double prepare_seconds = 0;
  double trace_seconds = 0;
};

// Clamps a duration that a worker reported, which may be NaN.
inline double ClampSeconds(double seconds) {
  return seconds > 1e-9 ? std::min(seconds, 1e6) : 1e-9;
}

class BatchSizeEstimator {
 public:
  struct BatchSizeRequest {
    WorkerId worker_id;
    int thread_count;
    // The pixels of the first batch, for each thread.
    int64_t probe_pixels;
    int64_t band_pixels;
    double cluster_thread_count;
    double remaining_pixels;  // in the entire job
  };
  struct BatchSize {
    int64_t pixel_count;
    double seconds_per_pixel;  // wall time
  };

  void RecordBatch(WorkerId worker_id, int64_t pixels, const BatchTiming& timing);
  // Records that the worker spent `seconds` on a batch without finishing it.
  void RecordCancelledBatch(WorkerId worker_id, int64_t pixels, double seconds);
  void RemoveWorker(WorkerId worker_id) { latest_measurements_.erase(worker_id); }

  BatchSize ComputeBatchSize(const BatchSizeRequest& request) const;

  // The mean thread time over all workers. 0 until a batch is recorded.
  double seconds_per_pixel() const {
    return decayed_pixels_ == 0 ? 0 : decayed_seconds_ / decayed_pixels_;
  }
  double prepare_seconds() const { return prepare_seconds_; }

 private:
  struct Measurement {
    double seconds_per_pixel;
    double pixel_count;
  };

  // A worker's latest batch reflects both its speed and the cost of that region of the image.
  absl::flat_hash_map<WorkerId, Measurement> latest_measurements_;
  // Exponentially decayed sums over all batches.
  double decayed_seconds_ = 0;
  double decayed_pixels_ = 0;

  double total_seconds_ = 0;
  double prepare_seconds_ = 0;
};

}  // namespace tessera::schedule
