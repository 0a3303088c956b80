#include "coordinator/schedule/scheduler.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace tessera::schedule {

template <typename Mutation>
auto Scheduler::MutateQueue(ImageId id, Mutation mutate) {
  ImageState& image_state = images_.at(id);
  JobScheduleState& job = jobs_.at(image_state.job_id);
  job.queued_pixels -= image_state.queue.pixel_count();
  const absl::Cleanup update_job = [&] {
    job.queued_pixels += image_state.queue.pixel_count();
    if (image_state.queue.empty()) {
      job.queued_images.erase(id);
    } else {
      job.queued_images.insert(id);
    }
  };
  return mutate(image_state.queue);
}

void Scheduler::AddWorker(WorkerId id, int thread_count) {
  workers_.emplace(id, WorkerState{thread_count});
  total_threads_ += thread_count;
  UpdateAvailableWorkers(id);
}

void Scheduler::RemoveWorker(WorkerId id) {
  RequeueWorkerBatches(id);
  for (auto& [job_id, job] : jobs_) {
    job.batch_size_estimator.RemoveWorker(id);
    job.last_image_by_worker.erase(id);
  }
  std::erase_if(cancelled_batches_,
                [&](const CancelledBatch& batch) { return batch.worker_id == id; });
  total_threads_ -= workers_.at(id).thread_count;
  available_workers_.erase({0, id});
  workers_.erase(id);
}

std::optional<ImageId> Scheduler::RecordWorkerLoss(WorkerId id) {
  const WorkerState& worker = workers_.at(id);
  if (worker.in_flight_batches.empty()) return std::nullopt;
  const BatchState& oldest = batches_.at(*worker.in_flight_batches.begin());
  if (oldest.is_retry && worker.next_batch_id_at_heartbeat <= oldest.batch_id) return std::nullopt;
  FailureCounts& counts =
      images_.at(oldest.image_id).failure_counts[{oldest.rect.x, oldest.rect.y}];
  return ++counts.lost_worker_count >= kMaxAttempts ? std::optional(oldest.image_id) : std::nullopt;
}

void Scheduler::RecordHeartbeat(WorkerId id) {
  WorkerState& worker = workers_.at(id);
  worker.is_unresponsive = false;
  worker.next_batch_id_at_heartbeat = next_batch_id_;
  UpdateAvailableWorkers(id);
}

std::vector<BatchAssignment> Scheduler::GetInFlightBatches(WorkerId id) const {
  std::vector<BatchAssignment> assignments;
  for (const BatchId batch : workers_.at(id).in_flight_batches) {
    assignments.push_back(batches_.at(batch));
  }
  return assignments;
}

void Scheduler::AddJob(JobId id) {
  jobs_.try_emplace(id);
  SetJobPolicy(id, {});
}

// A job or a share starts with the minimum thread time of its peers, so that it has no credit or
// debt.
void Scheduler::SetJobPolicy(JobId id, const JobPolicy& policy) {
  const auto zero_if_infinite = [](double seconds) { return std::isinf(seconds) ? 0 : seconds; };
  double min_job_seconds = INFINITY;
  for (const auto& [peer_id, peer] : jobs_) {
    if (peer_id != id && peer.policy.share_key() == policy.share_key() &&
        peer.policy.priority == policy.priority) {
      min_job_seconds = std::min(min_job_seconds, peer.thread_seconds);
    }
  }
  double min_share_seconds = INFINITY;
  for (const auto& [key, seconds] : share_seconds_) {
    if (key.first == policy.global_priority) {
      min_share_seconds = std::min(min_share_seconds, seconds);
    }
  }
  share_seconds_.try_emplace(policy.share_key(), zero_if_infinite(min_share_seconds));
  JobScheduleState& job = jobs_.at(id);
  job.policy = policy;
  job.thread_seconds = zero_if_infinite(min_job_seconds);
}

std::optional<double> Scheduler::EstimateRemainingThreadSeconds(JobId id) const {
  const JobScheduleState& job = jobs_.at(id);
  const bool is_surveyed =
      job.survey_image_id && (job.next_survey_index == CostProfile::kSurveyPointCount ||
                              !job.queued_images.contains(*job.survey_image_id));
  if (!is_surveyed) return std::nullopt;
  double seconds = static_cast<double>(job.estimated_remaining_pixels) *
                   job.cost_profile.EstimateSecondsPerPixel();
  for (const auto& [image_id, image_state] : images_) {
    if (image_state.job_id != id) continue;
    const auto add_rect = [&, bounds = image_state.tiling.bounds](const image::Rect& rect) {
      seconds += job.cost_profile.EstimateSeconds(bounds, rect);
    };
    image_state.queue.ForEachRect(add_rect);
    for (const BatchId batch_id : image_state.owning_batches) add_rect(batches_.at(batch_id).rect);
  }
  return seconds;
}

void Scheduler::AddImage(ImageId id, JobId job_id, const ImageTiling& tiling,
                         std::span<const image::Rect> completed_rects) {
  images_.emplace(id, ImageState{job_id, tiling,
                                 TileQueue(tiling.bounds, tiling.band_height, tiling.tile_size,
                                           tiling.block_size)});
  JobScheduleState& job = jobs_.at(job_id);
  job.queued_pixels += tiling.bounds.area();
  ++job.unstarted_image_count;
  MutateQueue(id, [&](TileQueue& queue) {
    for (const image::Rect& rect : completed_rects) queue.RemoveRect(rect);
  });
}

void Scheduler::RemoveImage(ImageId id) {
  const ImageState& image_state = images_.at(id);
  for (const std::set<BatchId>* batches :
       {&image_state.owning_batches, &image_state.overdue_batches}) {
    while (!batches->empty()) CancelBatch(*batches->begin(), /*is_superseded=*/false);
  }
  MutateQueue(id, [&](TileQueue& queue) { queue.RemoveRect(image_state.tiling.bounds); });
  if (!image_state.start_time) --jobs_.at(image_state.job_id).unstarted_image_count;
  images_.erase(id);
}

bool Scheduler::HasInFlightBatches(JobId id) const {
  return std::ranges::any_of(
      batches_, [&](const auto& entry) { return images_.at(entry.second.image_id).job_id == id; });
}

std::optional<BatchAssignment> Scheduler::FindInFlightBatch(WorkerId worker_id,
                                                            BatchId batch_id) const {
  const auto entry = batches_.find(batch_id);
  if (entry == batches_.end() || entry->second.worker_id != worker_id) return std::nullopt;
  return entry->second;
}

void Scheduler::CompleteBatch(BatchId id, const BatchTiming& timing) {
  const BatchState batch = batches_.at(id);
  ImageState& image_state = images_.at(batch.image_id);
  JobScheduleState& job = jobs_.at(image_state.job_id);
  job.batch_size_estimator.RecordBatch(batch.worker_id, batch.rect.area(), timing);
  const double thread_count = workers_.at(batch.worker_id).thread_count;
  const double batch_seconds =
      std::min(ClampSeconds(timing.trace_seconds) / thread_count, now_seconds_ - batch.sent_time);
  if (timing.trace_seconds >= 0)
    ChargeJob(job, (batch_seconds - batch.expected_seconds) * thread_count);
  job.cost_profile.RecordBatch(image_state.tiling.bounds, batch.rect,
                               ClampSeconds(timing.trace_seconds));
  RecordDuration(batch, batch_seconds);
  const double latency_seconds = now_seconds_ - batch.due_time -
                                 (timing.trace_seconds / thread_count - batch.expected_seconds);
  if (std::isfinite(latency_seconds)) {
    result_latency_seconds_ +=
        (std::clamp(latency_seconds, 0.0, result_latency_seconds_ + grace_seconds_) -
         result_latency_seconds_) /
        (8 + static_cast<double>(workers_.size()));
  }
  RemoveBatch(id);
  RecordHeartbeat(batch.worker_id);

  std::vector<BatchId> candidate_ids(image_state.overdue_batches.begin(),
                                     image_state.overdue_batches.end());
  if (batch.is_overdue) {
    candidate_ids.insert(candidate_ids.end(), image_state.owning_batches.begin(),
                         image_state.owning_batches.end());
    MutateQueue(batch.image_id, [&](TileQueue& queue) { queue.RemoveRect(batch.rect); });
  }
  for (const BatchId candidate_id : candidate_ids) {
    const BatchState& candidate = batches_.at(candidate_id);
    if (!ContainsRect(candidate.rect, batch.rect) && !ContainsRect(batch.rect, candidate.rect)) {
      continue;
    }
    if (candidate.is_overdue) {
      job.batch_size_estimator.RecordCancelledBatch(
          candidate.worker_id, candidate.rect.area(),
          (now_seconds_ - candidate.sent_time) * workers_.at(candidate.worker_id).thread_count);
    }
    CancelBatch(candidate_id, /*is_superseded=*/true);
  }
  image_state.failure_counts.erase({batch.rect.x, batch.rect.y});
  image_state.backoffs.erase(batch.worker_id);
}

void Scheduler::RecordDuration(const BatchState& batch, double seconds) {
  constexpr double kMaxOverrunRatio = 30;
  constexpr double kDecayPerBatch = 0.999;
  double& max_overrun_ratio = jobs_.at(images_.at(batch.image_id).job_id).max_overrun_ratio;
  const double overrun_seconds = std::max(seconds - batch.expected_seconds, 0.0);
  max_overrun_ratio *= kDecayPerBatch;
  // An overrun within the grace period causes no speculative copy anyway.
  if (overrun_seconds > grace_seconds_) {
    max_overrun_ratio =
        std::clamp(overrun_seconds / batch.expected_seconds, max_overrun_ratio, kMaxOverrunRatio);
  }
  for (const BatchId id : workers_.at(batch.worker_id).in_flight_batches) {
    if (id > batch.batch_id) batches_.at(id).due_time += overrun_seconds;
  }
}

bool Scheduler::DeclineBatch(BatchId id, bool is_permanent) {
  const BatchState batch = batches_.at(id);
  auto& backoffs = images_.at(batch.image_id).backoffs;
  backoffs[batch.worker_id] = {
      workers_.at(batch.worker_id).backoff_end_time = now_seconds_ + grace_seconds_, is_permanent};
  const auto has_declined_permanently = [&](const auto& worker) {
    const auto backoff = backoffs.find(worker.first);
    return backoff != backoffs.end() && backoff->second.is_permanent;
  };
  if (std::ranges::all_of(workers_, has_declined_permanently)) return false;
  RequeueBatch(id);
  return true;
}

std::vector<WorkerId> Scheduler::CheckStragglers() {
  const bool has_idle_worker =
      !available_workers_.empty() && available_workers_.begin()->first == 0;
  std::vector<WorkerId> preempted_workers;
  for (const auto& [id, worker] : workers_) {
    if (worker.in_flight_batches.empty()) continue;
    const BatchState& oldest = batches_.at(*worker.in_flight_batches.begin());
    const bool is_blocking = IsBlockingAnotherJob(oldest, has_idle_worker);
    if (!is_blocking && !IsOverdue(oldest, has_idle_worker)) continue;
    // The worker's later batches are queued behind the oldest.
    for (const BatchId batch : worker.in_flight_batches) MarkOverdue(batches_.at(batch));
    if (!is_blocking) continue;

    // The elapsed time is only a lower bound on the cost, so it is inflated to make the next batch
    // far smaller.
    JobScheduleState& job = jobs_.at(images_.at(oldest.image_id).job_id);
    const double elapsed_thread_seconds = (now_seconds_ - oldest.sent_time) * worker.thread_count;
    job.batch_size_estimator.RecordBatch(id, oldest.rect.area(),
                                         {.trace_seconds = 32 * elapsed_thread_seconds});
    ChargeJob(job, elapsed_thread_seconds);
    while (!worker.in_flight_batches.empty()) {
      CancelBatch(*worker.in_flight_batches.begin(), /*is_superseded=*/false);
    }
    preempted_workers.push_back(id);
  }
  return preempted_workers;
}

std::vector<BatchAssignment> Scheduler::AssignBatches() {
  std::vector<BatchAssignment> assignments;
  for (auto next = available_workers_.begin(); next != available_workers_.end();) {
    const auto key = *next;
    const WorkerId id = key.second;
    if (const JobScheduleState* const job = ChooseJob(id)) {
      AssignBatch(id, ChooseImage(id, *job), assignments);
    } else if (now_seconds_ >= workers_.at(id).backoff_end_time) {
      break;  // No job has work for the remaining workers either.
    }
    next = available_workers_.upper_bound(key);
  }
  return assignments;
}

void Scheduler::AssignBatch(WorkerId worker_id, ImageId image_id,
                            std::vector<BatchAssignment>& assignments) {
  WorkerState& worker = workers_.at(worker_id);
  ImageState& image_state = images_.at(image_id);
  JobScheduleState& job = jobs_.at(image_state.job_id);
  const ImageTiling& tiling = image_state.tiling;
  // Batches shrink near the end only to balance several workers.
  const double remaining_pixels =
      workers_.size() == 1
          ? INFINITY
          : static_cast<double>(job.queued_pixels + job.estimated_remaining_pixels);
  const BatchSizeEstimator::BatchSize batch_size = job.batch_size_estimator.ComputeBatchSize(
      {worker_id, worker.thread_count,
       std::max<int64_t>(int64_t{tiling.tile_size} * tiling.tile_size / tiling.sample_count, 1),
       int64_t{tiling.bounds.width} * tiling.band_height, static_cast<double>(total_threads_),
       remaining_pixels});
  const image::Rect rect = MutateQueue(image_id, [&](TileQueue& queue) {
    return ChooseRect(image_id, queue, batch_size.pixel_count);
  });
  const double seconds = static_cast<double>(rect.area()) * batch_size.seconds_per_pixel;
  const BatchAssignment assignment = {next_batch_id_++, worker_id, image_id, rect,
                                      image_state.GetFailureCounts(rect).lost_worker_count > 0};

  worker.in_flight_batches.insert(assignment.batch_id);
  worker.in_flight_seconds += seconds;
  UpdateAvailableWorkers(worker_id);
  image_state.owning_batches.insert(assignment.batch_id);
  if (!image_state.start_time) {
    image_state.start_time = now_seconds_;
    --job.unstarted_image_count;
  }
  ++job.owning_batch_count;
  job.last_image_by_worker[worker_id] = image_id;
  ChargeJob(job, seconds * worker.thread_count);
  batches_.emplace(assignment.batch_id, BatchState{assignment, now_seconds_, seconds,
                                                   now_seconds_ + worker.in_flight_seconds +
                                                       job.batch_size_estimator.prepare_seconds()});
  assignments.push_back(assignment);
}

void Scheduler::ReleaseOwnership(const BatchState& batch) {
  ImageState& image_state = images_.at(batch.image_id);
  jobs_.at(image_state.job_id).owning_batch_count -=
      image_state.owning_batches.erase(batch.batch_id);
}

void Scheduler::MarkOverdue(BatchState& batch) {
  if (batch.is_overdue) return;
  ReleaseOwnership(batch);
  MutateQueue(batch.image_id, [&](TileQueue& queue) { queue.DeferRect(batch.rect); });
  ImageState& image_state = images_.at(batch.image_id);
  image_state.overdue_batches.insert(batch.batch_id);
  ++image_state.failure_counts[{batch.rect.x, batch.rect.y}].overdue_count;
  batch.is_overdue = true;
  ++workers_.at(batch.worker_id).overdue_batch_count;
  UpdateAvailableWorkers(batch.worker_id);
}

void Scheduler::ChargeJob(JobScheduleState& job, double thread_seconds) {
  job.thread_seconds += thread_seconds;
  share_seconds_.at(job.policy.share_key()) += thread_seconds;
}

void Scheduler::CancelBatch(BatchId id, bool is_superseded) {
  cancelled_batches_.push_back({id, batches_.at(id).worker_id, is_superseded});
  RemoveBatch(id);
}

void Scheduler::RemoveBatch(BatchId id) {
  const BatchState batch = batches_.extract(id).mapped();
  ReleaseOwnership(batch);
  ImageState& image_state = images_.at(batch.image_id);
  image_state.overdue_batches.erase(id);
  WorkerState& worker = workers_.at(batch.worker_id);
  available_workers_.erase({worker.in_flight_batches.size(), batch.worker_id});
  worker.in_flight_batches.erase(id);
  worker.in_flight_seconds =
      worker.in_flight_batches.empty() ? 0 : worker.in_flight_seconds - batch.expected_seconds;
  if (batch.is_overdue) {
    --worker.overdue_batch_count;
    worker.is_unresponsive = true;
  }
  UpdateAvailableWorkers(batch.worker_id);
}

void Scheduler::RequeueBatch(BatchId id) {
  if (const BatchState& batch = batches_.at(id); !batch.is_overdue) {
    MutateQueue(batch.image_id, [&](TileQueue& queue) { queue.RequeueRect(batch.rect); });
  }
  RemoveBatch(id);
}

void Scheduler::RequeueWorkerBatches(WorkerId id) {
  for (const WorkerState& worker = workers_.at(id); !worker.in_flight_batches.empty();) {
    RequeueBatch(*worker.in_flight_batches.begin());
  }
}

// Updates the worker's entry in available_workers_. The worker may have gained at most one batch
// since the last update.
void Scheduler::UpdateAvailableWorkers(WorkerId id) {
  const WorkerState& worker = workers_.at(id);
  available_workers_.erase({worker.in_flight_batches.size() - 1, id});
  if (HasCapacity(worker)) {
    available_workers_.emplace(worker.in_flight_batches.size(), id);
  } else {
    available_workers_.erase({worker.in_flight_batches.size(), id});
  }
}

}  // namespace tessera::schedule
