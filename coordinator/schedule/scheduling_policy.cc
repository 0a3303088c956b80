// The scheduler's policy. It affects how soon a job ends, but not the invariant that each pixel is
// completed exactly once.

#include <algorithm>
#include <optional>
#include <tuple>

#include "coordinator/schedule/scheduler.h"

namespace tessera::schedule {
namespace {

// A worker has enough batches in flight to hide the network latency.
constexpr size_t kMinInFlightBatches = 2;
constexpr size_t kMaxInFlightBatches = 4;
constexpr double kTargetInFlightSeconds = 0.25;

// A worker shares an image with other workers only if its share takes this many times as long as
// preparing the scene.
constexpr double kWorkPerPreparation = 100;
// Sharing must also keep scene uploads below this rate, which is half of a gigabit link.
constexpr double kSceneBytesPerSecond = 60e6;

// The fraction of the grace period that applies when a worker is idle, since a speculative copy
// then costs nothing.
constexpr double kIdleGraceFactor = 0.05;

// Otherwise a batch may be late by the grace period, plus this multiple of its expected duration.
constexpr double kBusyGraceFactor = 3;

// A late batch is preempted after this fraction of the grace period, if a job outranks its own.
constexpr double kOutrankedGraceFactor = 0.1;

// For this purpose a batch is late this long after it was sent, even if it was expected to take
// longer, as those of a survey may be.
constexpr double kMaxBlockingSeconds = 5;

// A survey starts once an image has taken this long, and covers at most this fraction of it. Its
// batches are of equal size, since a size that adapted to the cost would bias the sample.
constexpr double kSurveyDelaySeconds = 3;
constexpr double kMaxSurveyFraction = 0.03;
// Its pixels stay in memory until their bands are written.
constexpr double kMaxSurveyPixels = 2 << 20;

}  // namespace

bool Scheduler::HasWork(const ImageState& image_state, WorkerId worker_id) const {
  const auto backoff = image_state.backoffs.find(worker_id);
  if (backoff != image_state.backoffs.end() && now_seconds_ < backoff->second.end_time) {
    return false;
  }
  return image_state.queue.next_row() < image_state.GetWindowEndRow();
}

// A band is written only when it is complete, so the window always extends past the next band.
int Scheduler::ImageState::GetWindowEndRow() const {
  const image::Rect& bounds = tiling.bounds;
  return bounds.y + written_rows +
         static_cast<int>((kWindowPixels + bounds.width - 1) / bounds.width);
}

Scheduler::FailureCounts Scheduler::ImageState::GetFailureCounts(const image::Rect& rect) const {
  const auto entry = failure_counts.find({rect.x, rect.y});
  return entry == failure_counts.end() ? FailureCounts{} : entry->second;
}

bool Scheduler::NeedsMoreImages(JobId id) const {
  const JobScheduleState& job = jobs_.at(id);
  return !job.policy.is_paused && job.unstarted_image_count < 2 + workers_.size() / 4;
}

bool Scheduler::HasCapacity(const WorkerState& worker) {
  const size_t batch_count = worker.in_flight_batches.size();
  return !worker.is_straggler() &&
         (batch_count < kMinInFlightBatches ||
          (batch_count < kMaxInFlightBatches && worker.in_flight_seconds < kTargetInFlightSeconds));
}

bool Scheduler::HasWork(const JobScheduleState& job, WorkerId worker_id) const {
  return !job.policy.is_paused && std::ranges::any_of(job.queued_images, [&](ImageId id) {
    return HasWork(images_.at(id), worker_id);
  });
}

Scheduler::JobScheduleState* Scheduler::ChooseJob(WorkerId worker_id) {
  const auto get_rank = [&](const JobScheduleState& job) {
    const JobPolicy& policy = job.policy;
    return std::tuple(policy.global_priority, -share_seconds_.at(policy.share_key()),
                      policy.user_id, policy.priority, -job.thread_seconds);
  };
  JobScheduleState* best = nullptr;
  for (auto& [id, job] : jobs_) {
    if ((best == nullptr || get_rank(job) > get_rank(*best)) && HasWork(job, worker_id)) {
      best = &job;
    }
  }
  if (best == nullptr) return nullptr;
  // Neither a job nor a share accumulates credit while it has no work.
  const JobPolicy& policy = best->policy;
  for (auto& [id, job] : jobs_) {
    if (job.policy.share_key() == policy.share_key() && job.policy.priority == policy.priority) {
      job.thread_seconds = std::max(job.thread_seconds, best->thread_seconds);
    }
  }
  const double best_seconds = share_seconds_.at(policy.share_key());
  for (auto& [key, seconds] : share_seconds_) {
    if (key.first == policy.global_priority) seconds = std::max(seconds, best_seconds);
  }
  return best;
}

// A worker must download and prepare each scene that it renders, so it stays with its last image.
// Otherwise it takes the oldest image that is worth sharing, so that few images are open and little
// work is lost in a crash.
ImageId Scheduler::ChooseImage(WorkerId worker_id, const JobScheduleState& job) const {
  if (const auto last = job.last_image_by_worker.find(worker_id);
      last != job.last_image_by_worker.end()) {
    const ImageId id = last->second;
    if (job.queued_images.contains(id) && HasWork(images_.at(id), worker_id)) return id;
  }
  ImageId largest_share_id = 0;
  double max_share_pixels = 0;
  for (const ImageId id : job.queued_images) {
    const ImageState& image_state = images_.at(id);
    if (!HasWork(image_state, worker_id)) continue;
    const double worker_count =
        static_cast<double>(image_state.owning_batches.size()) / kMinInFlightBatches;
    const double share_pixels =
        static_cast<double>(image_state.queue.pixel_count()) / (worker_count + 1);
    const double min_share_seconds =
        std::max(kWorkPerPreparation * job.batch_size_estimator.prepare_seconds(),
                 static_cast<double>(image_state.tiling.scene_bytes * workers_.size()) /
                     kSceneBytesPerSecond);
    if (worker_count == 0 ||
        share_pixels * job.batch_size_estimator.seconds_per_pixel() > min_share_seconds) {
      return id;
    }
    if (share_pixels > max_share_pixels) {
      std::tie(largest_share_id, max_share_pixels) = std::pair(id, share_pixels);
    }
  }
  return largest_share_id;
}

image::Rect Scheduler::ChooseRect(ImageId image_id, TileQueue& queue, int64_t target_pixels) {
  const ImageState& image_state = images_.at(image_id);
  const image::Rect& bounds = image_state.tiling.bounds;
  JobScheduleState& job = jobs_.at(image_state.job_id);
  if (!job.survey_image_id &&
      now_seconds_ > image_state.start_time.value_or(now_seconds_) + kSurveyDelaySeconds) {
    job.survey_image_id = image_id;
  }
  while (job.survey_image_id == image_id &&
         job.next_survey_index < CostProfile::kSurveyPointCount) {
    const auto [x, y] = CostProfile::GetSurveyPoint(bounds, job.next_survey_index++);
    const auto max_pixels = static_cast<int64_t>(
        std::min(kMaxSurveyFraction * static_cast<double>(bounds.area()), kMaxSurveyPixels) /
        CostProfile::kSurveyPointCount);
    if (const auto rect = queue.PopRectAt(x, y, max_pixels)) return *rect;
  }
  return queue.PopRect(target_pixels, image_state.GetWindowEndRow());
}

bool Scheduler::IsOverdue(const BatchState& batch, bool has_idle_worker) const {
  if (batch.is_overdue) return true;
  if (workers_.size() == 1 && jobs_.size() == 1) {
    return false;  // No other worker or job would benefit.
  }
  const double expected_seconds = batch.due_time - batch.sent_time;
  // Pixels that were overdue before are probably just slow, so each further copy waits longer.
  const int overdue_count =
      std::min(images_.at(batch.image_id).GetFailureCounts(batch.rect).overdue_count, 4);
  const double max_overrun_ratio = jobs_.at(images_.at(batch.image_id).job_id).max_overrun_ratio;
  const double busy_grace =
      grace_seconds_ + (kBusyGraceFactor + max_overrun_ratio) * expected_seconds;
  const double idle_grace =
      (kIdleGraceFactor * grace_seconds_ + expected_seconds / 2) * (1 << overdue_count);
  return now_seconds_ > batch.due_time + 2 * result_latency_seconds_ +
                            (has_idle_worker ? std::min(idle_grace, busy_grace) : busy_grace);
}

// Only a job that outranks it preempts a batch of the minimum size, so that even the slowest job
// makes progress with its share.
bool Scheduler::IsBlockingAnotherJob(const BatchState& batch, bool has_idle_worker) const {
  const ImageState& image_state = images_.at(batch.image_id);
  const double deadline = batch.sent_time + kMaxBlockingSeconds +
                          jobs_.at(image_state.job_id).batch_size_estimator.prepare_seconds();
  const double late_seconds = now_seconds_ - std::min(batch.due_time, deadline);
  if (late_seconds < kOutrankedGraceFactor * grace_seconds_ + 2 * result_latency_seconds_) {
    return false;
  }
  const int64_t min_pixels =
      std::max(workers_.at(batch.worker_id).thread_count,
               image_state.tiling.block_size * image_state.tiling.block_size);
  const bool yields_to_peers = late_seconds >= grace_seconds_ && batch.rect.area() > min_pixels &&
                               (now_seconds_ > deadline || IsOverdue(batch, has_idle_worker));
  const JobPolicy& policy = jobs_.at(image_state.job_id).policy;
  return std::ranges::any_of(jobs_, [&](const auto& entry) {
    const JobScheduleState& other = entry.second;
    const bool has_precedence = policy.is_paused || other.policy.Outranks(policy) ||
                                (yields_to_peers && !policy.Outranks(other.policy));
    return entry.first != image_state.job_id && has_precedence && other.owning_batch_count == 0 &&
           HasWork(other, batch.worker_id);
  });
}

}  // namespace tessera::schedule
