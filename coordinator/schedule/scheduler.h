// Assigns pixels to workers. The scheduler is a state machine with no threads, clock or I/O: the
// caller sets the time, reports events, and then calls AssignBatches.
//
// Each unfinished pixel has exactly one owner: its image's queue, or a batch. Execution is
// speculative: an overdue batch releases its pixels, which are requeued, but it is not cancelled.
// The first of two overlapping batches to finish is accepted, and only then is the other cancelled.
// A wrong estimate therefore cannot stall a job or complete a pixel twice, and no batch has a
// timeout.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "coordinator/schedule/batch_size_estimator.h"
#include "coordinator/schedule/cost_profile.h"
#include "coordinator/schedule/job_policy.h"
#include "coordinator/schedule/tile_queue.h"

namespace tessera::schedule {

using JobId = uint64_t;
using ImageId = uint64_t;
using BatchId = uint64_t;

struct BatchAssignment {
  BatchId batch_id;
  WorkerId worker_id;
  ImageId image_id;
  image::Rect rect;
  // A worker was lost while it had these pixels. The caller pings the new worker before it sends
  // the batch, to distinguish a scene that crashes workers from workers that were already dead.
  bool is_retry = false;
};

// A batch that the scheduler no longer tracks, and that its worker should stop.
struct CancelledBatch {
  BatchId batch_id;
  WorkerId worker_id;
  // Whether an overlapping batch finished first.
  bool is_superseded;
};

struct ImageTiling {
  image::Rect bounds;
  int band_height;
  int tile_size;
  size_t scene_bytes = 0;
  // For each pixel. It scales the first batches, before any cost is measured.
  int64_t sample_count = 1;
  // Workers render entire blocks of this many pixels squared. It must divide `band_height`.
  int block_size = 1;
};

class Scheduler {
 public:
  // Batches start within this many pixels of the last written row, which bounds the memory for
  // unwritten bands.
  static constexpr int64_t kWindowPixels = 16 << 20;
  // Pixels are not retried after this many workers were lost on them.
  static constexpr int kMaxAttempts = 5;

  // When no worker is idle, a batch is overdue `grace_seconds` after its latest plausible
  // completion time.
  explicit Scheduler(double grace_seconds = 2) : grace_seconds_(grace_seconds) {}

  void SetTime(double seconds) { now_seconds_ = seconds; }

  void AddWorker(WorkerId id, int thread_count);
  // Requeues the worker's in-flight batches.
  void RemoveWorker(WorkerId id);
  // Call this before RemoveWorker unless the worker shut down gracefully. Returns the image of its
  // oldest batch if those pixels have now reached kMaxAttempts.
  std::optional<ImageId> RecordWorkerLoss(WorkerId id);
  // Records that the worker has responded to a ping.
  void RecordHeartbeat(WorkerId id);
  // A straggler gets no new batch until its overdue batches have ended and it has sent a message.
  bool IsStraggler(WorkerId id) const { return workers_.at(id).is_straggler(); }
  std::vector<BatchAssignment> GetInFlightBatches(WorkerId id) const;

  // The job has the default JobPolicy. Shares are measured in thread time.
  void AddJob(JobId id);
  void SetJobPolicy(JobId id, const JobPolicy& policy);
  void PauseJob(JobId id) { jobs_.at(id).policy.is_paused = true; }
  // The job must have no images.
  void RemoveJob(JobId id) { jobs_.erase(id); }
  // Returns whether the workers will soon need another image of the job.
  bool NeedsMoreImages(JobId id) const;
  bool HasInFlightBatches(JobId id) const;
  // Sets the estimated pixel count of the images that are not yet added, so that batches do not
  // shrink as if the job were ending whenever evaluation falls behind.
  void SetEstimatedRemainingPixels(JobId id, int64_t pixel_count) {
    jobs_.at(id).estimated_remaining_pixels = pixel_count;
  }
  // Returns the thread time that the job still needs, or nullopt unless it has had a survey (see
  // cost_profile.h).
  std::optional<double> EstimateRemainingThreadSeconds(JobId id) const;

  // Within a job, images with lower IDs are served first. `completed_rects` are not assigned.
  void AddImage(ImageId id, JobId job_id, const ImageTiling& tiling,
                std::span<const image::Rect> completed_rects = {});
  // Also removes the image's in-flight batches.
  void RemoveImage(ImageId id);
  void SetWrittenRows(ImageId id, int row_count) { images_.at(id).written_rows = row_count; }

  // Returns nullopt unless the batch is in flight on that worker.
  std::optional<BatchAssignment> FindInFlightBatch(WorkerId worker_id, BatchId batch_id) const;
  // The batch must be in flight. Any batch that overlaps it is cancelled.
  void CompleteBatch(BatchId id, const BatchTiming& timing);
  // Records that the worker lacks the memory for the batch's scene: the batch is requeued, and the
  // worker gets none of that image for the grace period. Returns false, and leaves the batch in
  // flight, if every worker has declined the image with `is_permanent` set.
  [[nodiscard]] bool DeclineBatch(BatchId id, bool is_permanent);

  // Marks overdue batches; call it several times a second. Returns the workers whose batches were
  // cancelled because they block another job.
  std::vector<WorkerId> CheckStragglers();
  std::vector<BatchAssignment> AssignBatches();
  // Returns the batches that were cancelled since the last call, on workers that still exist.
  std::vector<CancelledBatch> TakeCancelledBatches() {
    return std::exchange(cancelled_batches_, {});
  }

 private:
  struct BatchState : BatchAssignment {
    double sent_time;
    double expected_seconds;
    double due_time;
    bool is_overdue = false;  // if so, it does not own its pixels
  };
  struct WorkerState {
    int thread_count;
    std::set<BatchId> in_flight_batches;
    double in_flight_seconds = 0;
    int overdue_batch_count = 0;
    bool is_unresponsive = false;  // no message since an overdue batch was removed
    BatchId next_batch_id_at_heartbeat = 0;
    double backoff_end_time = 0;  // of its latest declined batch

    bool is_straggler() const { return overdue_batch_count > 0 || is_unresponsive; }
  };
  struct FailureCounts {
    int overdue_count = 0;
    int lost_worker_count = 0;
  };
  struct OutOfMemoryBackoff {
    double end_time;
    bool is_permanent;
  };
  struct ImageState {
    JobId job_id;
    ImageTiling tiling;
    TileQueue queue;
    std::set<BatchId> owning_batches;
    std::set<BatchId> overdue_batches;
    std::map<std::pair<int, int>, FailureCounts> failure_counts;  // by the batch's top left corner
    absl::flat_hash_map<WorkerId, OutOfMemoryBackoff> backoffs;
    int written_rows = 0;
    std::optional<double> start_time;  // of its first batch

    FailureCounts GetFailureCounts(const image::Rect& rect) const;
    // No batch starts at or below this row, except those of a survey.
    int GetWindowEndRow() const;
  };
  struct JobScheduleState {
    JobPolicy policy;
    std::set<ImageId> queued_images;  // the images whose queues are not empty
    int64_t queued_pixels = 0;
    int64_t estimated_remaining_pixels = 0;
    size_t unstarted_image_count = 0;
    size_t owning_batch_count = 0;
    double thread_seconds = 0;  // consumed, for fair sharing
    absl::flat_hash_map<WorkerId, ImageId> last_image_by_worker;
    BatchSizeEstimator batch_size_estimator;
    CostProfile cost_profile;
    // The recent maximum of a batch's delay, relative to its expected duration, because its pixels
    // cost more than the previous ones.
    double max_overrun_ratio = 0;
    // A job has at most one survey, of its first slow image.
    std::optional<ImageId> survey_image_id;
    int next_survey_index = 0;
  };

  // Bookkeeping, in scheduler.cc.
  template <typename Mutation>
  auto MutateQueue(ImageId id, Mutation mutate);
  void AssignBatch(WorkerId worker_id, ImageId image_id, std::vector<BatchAssignment>& assignments);
  // Accounts for the wall time that the worker spent on `batch`, if it was longer than expected.
  void RecordDuration(const BatchState& batch, double seconds);
  void ReleaseOwnership(const BatchState& batch);
  void MarkOverdue(BatchState& batch);
  void ChargeJob(JobScheduleState& job, double thread_seconds);
  void CancelBatch(BatchId id, bool is_superseded);
  void RemoveBatch(BatchId id);
  void RequeueBatch(BatchId id);
  void RequeueWorkerBatches(WorkerId id);
  void UpdateAvailableWorkers(WorkerId id);

  // Policy, in scheduling_policy.cc.
  static bool HasCapacity(const WorkerState& worker);
  bool HasWork(const ImageState& image_state, WorkerId worker_id) const;
  bool HasWork(const JobScheduleState& job, WorkerId worker_id) const;
  JobScheduleState* ChooseJob(WorkerId worker_id);
  ImageId ChooseImage(WorkerId worker_id, const JobScheduleState& job) const;
  image::Rect ChooseRect(ImageId image_id, TileQueue& queue, int64_t target_pixels);
  bool IsOverdue(const BatchState& batch, bool has_idle_worker) const;
  bool IsBlockingAnotherJob(const BatchState& batch, bool has_idle_worker) const;

  double grace_seconds_;
  double now_seconds_ = 0;
  // A moving average of the time by which results arrive after they are due. It grows when the
  // network is the bottleneck, where speculative copies would add to the load.
  double result_latency_seconds_ = 0;
  std::map<WorkerId, WorkerState> workers_;
  // The workers with capacity for another batch, ordered by their in-flight batch count.
  std::set<std::pair<size_t, WorkerId>> available_workers_;
  int64_t total_threads_ = 0;
  std::map<JobId, JobScheduleState> jobs_;
  // The thread time that each share has consumed.
  absl::flat_hash_map<JobPolicy::ShareKey, double> share_seconds_;
  std::map<ImageId, ImageState> images_;
  std::map<BatchId, BatchState> batches_;
  std::vector<CancelledBatch> cancelled_batches_;
  BatchId next_batch_id_ = 1;
};

}  // namespace tessera::schedule
