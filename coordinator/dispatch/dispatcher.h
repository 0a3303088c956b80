// Connects the scheduler to workers, jobs and the clock. Thread-safe.
#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "common/base/ewma_rate.h"
#include "common/base/stopwatch.h"
#include "coordinator/dispatch/scene_residency.h"
#include "coordinator/dispatch/worker_roster.h"
#include "coordinator/job/render_request.h"
#include "coordinator/schedule/scheduler.h"
#include "proto/job.pb.h"
#include "proto/worker.pb.h"

namespace tessera::dispatch {

// Sends messages to one worker. The methods run under the dispatcher's mutex, and must not block.
class WorkerConnection {
 public:
  virtual ~WorkerConnection() = default;

  virtual void SendScene(std::shared_ptr<const job::HashedScene> scene) = 0;
  virtual void EvictScene(const std::string& digest) = 0;
  virtual void SendBatch(proto::Batch batch) = 0;
  // The worker sends a result for the batch once it has stopped, unless it has sent one already.
  virtual void CancelBatch(uint64_t batch_id) = 0;
  // The worker's response must be passed to Dispatcher::RecordHeartbeat.
  virtual void SendPing() = 0;
  // Returns the total size of the scenes and assets that were sent over the network.
  virtual uint64_t GetBytesSent() const { return 0; }
};

class Dispatcher {
 public:
  // Receives the validated and decompressed result for `rect`. No pixel is delivered twice. An
  // error means that workers are repeatedly lost on the image, and that its job gets no more
  // batches. The callback runs under the dispatcher's mutex, and must not block.
  using ResultCallback = std::function<void(const image::Rect& rect, const std::string& worker_name,
                                            absl::StatusOr<proto::BatchResult> result)>;

  struct DispatcherStats {
    // These two count the workers that are connected, available and not drained.
    int worker_count = 0;
    int thread_count = 0;
    // The rest are totals since construction.
    uint64_t lost_worker_count = 0;
    uint64_t batch_count = 0;
    uint64_t superseded_batch_count = 0;
    uint64_t pixel_count = 0;
    double thread_seconds = 0;
  };

  Dispatcher();

  // `connection` must stay valid until RemoveWorker returns.
  schedule::WorkerId AddWorker(const proto::Hello& hello, const std::string& address,
                               WorkerConnection& connection);
  // Requeues the worker's in-flight batches. `cause` is OK after a graceful shutdown.
  void RemoveWorker(schedule::WorkerId worker_id, const absl::Status& cause);
  void RecordHeartbeat(schedule::WorkerId worker_id);
  // A worker that is unavailable or drained has its batches requeued at once, and gets no others.
  void SetWorkerAvailability(schedule::WorkerId worker_id, proto::Availability availability);
  // Applies to every worker called `name`, now and later. Returns kNotFound unless ListWorkers has
  // that name.
  absl::Status SetWorkerDrained(const std::string& name, bool is_drained);
  // Makes SetWorkerDrained outlast a restart. It must precede AddWorker.
  absl::Status LoadDrainedWorkers(const std::filesystem::path& state_directory);
  // Ignores `result` unless its batch is in flight on that worker. Returns an error if it is
  // invalid, in which case the caller should remove the worker.
  absl::Status HandleBatchResult(schedule::WorkerId worker_id, proto::BatchResult result);

  // See the Scheduler methods with the same names.
  schedule::JobId AddJob();
  void SetJobPolicy(schedule::JobId job_id, const schedule::JobPolicy& policy);
  void RemoveJob(schedule::JobId job_id);
  bool NeedsMoreImages(schedule::JobId job_id) const;
  bool HasInFlightBatches(schedule::JobId job_id) const;
  void SetEstimatedRemainingPixels(schedule::JobId job_id, int64_t pixel_count);
  std::optional<double> EstimateRemainingThreadSeconds(schedule::JobId job_id) const;
  // Each job calls this several times a second, so the dispatcher needs no thread.
  void CheckStragglers();

  // `on_result` may be called until RemoveImage returns. `completed_rects` are not rendered.
  schedule::ImageId AddImage(schedule::JobId job_id,
                             std::shared_ptr<const job::RenderRequest> request, int tile_size,
                             ResultCallback on_result,
                             std::span<const image::Rect> completed_rects = {});
  void RemoveImage(schedule::ImageId image_id);
  void SetWrittenRows(schedule::ImageId image_id, int row_count);

  DispatcherStats stats() const;
  // Lists the connected workers, and then the offline ones (see WorkerRoster).
  proto::WorkerList ListWorkers() const;
  // Refreshes the heartbeat times of idle workers, which send no messages unless they are pinged.
  void PingIdleWorkers();

 private:
  struct WorkerEntry {
    proto::WorkerList::Worker info;
    WorkerConnection* connection;
    proto::Availability availability;
    // Whether the scheduler has the worker.
    bool is_scheduled = false;
    // The cancelled batches that the worker has not yet reported as stopped.
    std::set<schedule::BatchId> cancelled_batch_ids;
    Stopwatch since_connected;
    // Another worker has connected with this name, and this one has not responded to a ping since.
    // Its host has probably restarted, and keepalive has not yet timed out.
    bool is_replaced = false;
    Stopwatch since_activity;
    bool is_ping_pending = false;  // set by PingIdleWorkers
    EwmaRate pixel_rate{5};
    Stopwatch since_last_result;

    void RecordActivity() {
      since_activity = {};
      is_ping_pending = false;
    }
  };
  struct ImageEntry {
    schedule::JobId job_id;
    std::shared_ptr<const job::RenderRequest> request;
    int tile_size;
    ResultCallback on_result;
  };

  // Adds the worker to the scheduler or removes it, unless that is done already.
  void SetWorkerScheduled(schedule::WorkerId worker_id, bool is_scheduled)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Applies a change in whether the worker is available or drained.
  void UpdateWorker(schedule::WorkerId worker_id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  proto::WorkerList::Worker DescribeWorker(schedule::WorkerId worker_id) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  size_t CountInFlightBatches(schedule::WorkerId worker_id) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  void CancelBatch(schedule::WorkerId worker_id, schedule::BatchId batch_id)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SendCancellations() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DispatchBatches() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void UploadScene(schedule::WorkerId worker_id,
                   const std::shared_ptr<const job::HashedScene>& scene)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Stopwatch clock_;
  mutable absl::Mutex mutex_;
  schedule::Scheduler scheduler_ ABSL_GUARDED_BY(mutex_);
  std::map<schedule::WorkerId, WorkerEntry> workers_ ABSL_GUARDED_BY(mutex_);
  std::map<schedule::ImageId, ImageEntry> images_ ABSL_GUARDED_BY(mutex_);
  SceneResidency scene_residency_ ABSL_GUARDED_BY(mutex_);
  WorkerRoster roster_ ABSL_GUARDED_BY(mutex_);
  DispatcherStats stats_ ABSL_GUARDED_BY(mutex_);
  uint64_t next_id_ ABSL_GUARDED_BY(mutex_) = 1;
};

}  // namespace tessera::dispatch
