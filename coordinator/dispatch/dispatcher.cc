#include "coordinator/dispatch/dispatcher.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "common/base/escape.h"
#include "common/image/rect_proto.h"
#include "common/image/render_settings.h"
#include "common/rpc/peer_timeout.h"
#include "coordinator/dispatch/result_validation.h"

namespace tessera::dispatch {
namespace {

// The scheduler's grace period, as a fraction of the peer timeout.
constexpr double kGraceFraction = 0.08;
constexpr double kIdlePingSeconds = 3;

proto::Batch MakeBatch(const schedule::BatchAssignment& assignment,
                       const job::RenderRequest& request, int tile_size) {
  proto::Batch batch;
  batch.set_id(assignment.batch_id);
  batch.set_scene_digest(request.scene->digest());
  *batch.mutable_settings() = request.header.layout.settings();
  image::RectToProto(assignment.rect, batch);
  batch.set_tile_size(tile_size);
  batch.set_limit_factor(request.limits.factor());
  return batch;
}

// docs/desktops.md defines these names.
const char* GetStateName(const proto::WorkerList::Worker& worker,
                         proto::Availability availability) {
  if (worker.drained()) return "drained";
  if (availability == proto::OFF_HOURS) return "off-hours";
  if (availability != proto::AVAILABLE) return "in-use";
  if (worker.overdue()) return "late";
  return worker.batches_in_flight() > 0 ? "busy" : "idle";
}

}  // namespace

Dispatcher::Dispatcher() : scheduler_(kGraceFraction * rpc::GetPeerTimeoutSeconds()) {}

schedule::WorkerId Dispatcher::AddWorker(const proto::Hello& hello, const std::string& address,
                                         WorkerConnection& connection) {
  proto::WorkerList::Worker info;
  info.set_name(EscapeControlCharacters(hello.name()));
  info.set_address(address);
  info.set_threads(hello.thread_count());
  info.set_simd_isa(EscapeControlCharacters(hello.simd_isa()));

  const absl::MutexLock lock(&mutex_);
  for (auto& [other_id, other] : workers_) {
    if (other.info.name() == info.name() && !std::exchange(other.is_replaced, true)) {
      other.connection->SendPing();
    }
  }
  const schedule::WorkerId worker_id = next_id_++;
  workers_.emplace(worker_id, WorkerEntry{std::move(info), &connection, hello.availability()});
  UpdateWorker(worker_id);
  return worker_id;
}

void Dispatcher::RemoveWorker(schedule::WorkerId worker_id, const absl::Status& cause) {
  const absl::MutexLock lock(&mutex_);
  WorkerEntry& worker = workers_.at(worker_id);
  stats_.lost_worker_count += cause.ok() ? 0 : 1;
  if (const auto image_id = cause.ok() || !worker.is_scheduled
                                ? std::nullopt
                                : scheduler_.RecordWorkerLoss(worker_id)) {
    const ImageEntry& entry = images_.at(*image_id);
    scheduler_.PauseJob(entry.job_id);
    entry.on_result(
        {}, worker.info.name(),
        AbortedError("{} workers were lost on the same pixels; the last was {}: {}",
                     schedule::Scheduler::kMaxAttempts, worker.info.name(), GetMessage(cause)));
  }
  worker.info.set_seconds_connected(worker.since_connected.elapsed_seconds());
  worker.info.set_bytes_sent(static_cast<double>(worker.connection->GetBytesSent()));
  roster_.RecordDisconnection(worker.info, clock_.elapsed_seconds());
  scene_residency_.EvictAll(worker_id);
  SetWorkerScheduled(worker_id, false);
  workers_.erase(worker_id);
  DispatchBatches();
}

void Dispatcher::RecordHeartbeat(schedule::WorkerId worker_id) {
  const absl::MutexLock lock(&mutex_);
  WorkerEntry& worker = workers_.at(worker_id);
  worker.is_replaced = false;
  worker.RecordActivity();
  if (worker.is_scheduled) scheduler_.RecordHeartbeat(worker_id);
  DispatchBatches();
}

void Dispatcher::SetWorkerAvailability(schedule::WorkerId worker_id,
                                       proto::Availability availability) {
  const absl::MutexLock lock(&mutex_);
  workers_.at(worker_id).availability = availability;
  UpdateWorker(worker_id);
}

absl::Status Dispatcher::SetWorkerDrained(const std::string& name, bool is_drained) {
  const proto::WorkerList list = ListWorkers();
  if (name.empty() ||
      std::ranges::count(list.workers(), name, &proto::WorkerList::Worker::name) == 0) {
    return NotFoundError("there is no worker \"{}\"; `tessera workers` lists them",
                         EscapeControlCharacters(name));
  }
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(roster_.SetDrained(name, is_drained));
  spdlog::info("the administrator {} worker {}", is_drained ? "drained" : "undrained", name);
  for (const auto& [worker_id, worker] : workers_) {
    if (worker.info.name() == name) UpdateWorker(worker_id);
  }
  return absl::OkStatus();
}

absl::Status Dispatcher::LoadDrainedWorkers(const std::filesystem::path& state_directory) {
  const absl::MutexLock lock(&mutex_);
  return roster_.LoadDrainedNames(state_directory);
}

absl::Status Dispatcher::HandleBatchResult(schedule::WorkerId worker_id,
                                           proto::BatchResult result) {
  absl::ReleasableMutexLock lookup_lock(&mutex_);
  const std::optional<schedule::BatchAssignment> assignment =
      scheduler_.FindInFlightBatch(worker_id, result.id());
  const auto request = assignment ? images_.at(assignment->image_id).request : nullptr;
  lookup_lock.Release();

  // Decompression runs without the mutex, so the worker and the batch are looked up again below.
  if (assignment) RETURN_IF_ERROR(ValidateAndDecompressResult(*request, assignment->rect, result));

  const absl::MutexLock lock(&mutex_);
  if (!workers_.contains(worker_id)) return absl::OkStatus();
  WorkerEntry& worker = workers_.at(worker_id);
  worker.RecordActivity();
  worker.cancelled_batch_ids.erase(result.id());
  if (!worker.is_scheduled) return absl::OkStatus();
  const proto::RenderCounters& counters = result.counters();
  const schedule::BatchTiming timing = {counters.prepare_seconds(),
                                        counters.trace_seconds() + counters.encode_seconds()};
  scheduler_.SetTime(clock_.elapsed_seconds());
  const bool exceeds_total_memory =
      result.out_of_memory().required_bytes() > result.out_of_memory().usable_bytes();
  if (!assignment || !scheduler_.FindInFlightBatch(worker_id, result.id()) ||
      (result.has_out_of_memory() &&
       scheduler_.DeclineBatch(result.id(), /*is_permanent=*/exceeds_total_memory))) {
    scheduler_.RecordHeartbeat(worker_id);
  } else {
    scheduler_.CompleteBatch(result.id(), timing);
    const int64_t pixel_count = assignment->rect.area();
    worker.info.set_pixels_traced(worker.info.pixels_traced() + static_cast<double>(pixel_count));
    worker.pixel_rate.AddSample(static_cast<double>(pixel_count),
                                std::exchange(worker.since_last_result, {}).elapsed_seconds());
    ++stats_.batch_count;
    stats_.pixel_count += pixel_count;
    if (std::isfinite(timing.trace_seconds)) {
      stats_.thread_seconds += std::abs(timing.trace_seconds);
    }
    images_.at(assignment->image_id)
        .on_result(assignment->rect, worker.info.name(), std::move(result));
  }
  DispatchBatches();
  return absl::OkStatus();
}

schedule::JobId Dispatcher::AddJob() {
  const absl::MutexLock lock(&mutex_);
  scheduler_.AddJob(next_id_);
  return next_id_++;
}

void Dispatcher::SetJobPolicy(schedule::JobId job_id, const schedule::JobPolicy& policy) {
  const absl::MutexLock lock(&mutex_);
  scheduler_.SetJobPolicy(job_id, policy);
  DispatchBatches();
}

void Dispatcher::RemoveJob(schedule::JobId job_id) {
  const absl::MutexLock lock(&mutex_);
  scheduler_.RemoveJob(job_id);
}

bool Dispatcher::NeedsMoreImages(schedule::JobId job_id) const {
  const absl::MutexLock lock(&mutex_);
  return scheduler_.NeedsMoreImages(job_id);
}

bool Dispatcher::HasInFlightBatches(schedule::JobId job_id) const {
  const absl::MutexLock lock(&mutex_);
  return scheduler_.HasInFlightBatches(job_id);
}

void Dispatcher::SetEstimatedRemainingPixels(schedule::JobId job_id, int64_t pixel_count) {
  const absl::MutexLock lock(&mutex_);
  scheduler_.SetEstimatedRemainingPixels(job_id, pixel_count);
}

std::optional<double> Dispatcher::EstimateRemainingThreadSeconds(schedule::JobId job_id) const {
  const absl::MutexLock lock(&mutex_);
  return scheduler_.EstimateRemainingThreadSeconds(job_id);
}

void Dispatcher::CheckStragglers() {
  const absl::MutexLock lock(&mutex_);
  scheduler_.SetTime(clock_.elapsed_seconds());
  scheduler_.CheckStragglers();
  DispatchBatches();
}

schedule::ImageId Dispatcher::AddImage(schedule::JobId job_id,
                                       std::shared_ptr<const job::RenderRequest> request,
                                       int tile_size, ResultCallback on_result,
                                       std::span<const image::Rect> completed_rects) {
  const proto::RenderSettings& settings = request->header.layout.settings();
  const absl::MutexLock lock(&mutex_);
  const schedule::ImageId image_id = next_id_++;
  scene_residency_.AddReference(*request->scene);
  scheduler_.AddImage(image_id, job_id,
                      {request->header.layout.data_window(), image::kBandHeight, tile_size,
                       request->scene->serialized_size(), image::GetSampleCount(settings),
                       settings.noise_threshold() > 0 ? image::kAdaptiveBlockSide : 1},
                      completed_rects);
  images_.emplace(image_id,
                  ImageEntry{job_id, std::move(request), tile_size, std::move(on_result)});
  DispatchBatches();
  return image_id;
}

void Dispatcher::RemoveImage(schedule::ImageId image_id) {
  const absl::MutexLock lock(&mutex_);
  scheduler_.RemoveImage(image_id);
  SendCancellations();
  const std::string digest = images_.extract(image_id).mapped().request->scene->digest();
  for (const schedule::WorkerId worker_id : scene_residency_.RemoveReference(digest)) {
    workers_.at(worker_id).connection->EvictScene(digest);
  }
  DispatchBatches();
}

void Dispatcher::SetWrittenRows(schedule::ImageId image_id, int row_count) {
  const absl::MutexLock lock(&mutex_);
  scheduler_.SetWrittenRows(image_id, row_count);
  DispatchBatches();
}

Dispatcher::DispatcherStats Dispatcher::stats() const {
  const absl::MutexLock lock(&mutex_);
  return stats_;
}

proto::WorkerList Dispatcher::ListWorkers() const {
  const absl::MutexLock lock(&mutex_);
  proto::WorkerList list;
  for (const auto& [worker_id, worker] : workers_) {
    if (!worker.is_replaced) *list.add_workers() = DescribeWorker(worker_id);
  }
  roster_.AppendOfflineWorkers(clock_.elapsed_seconds(), list);
  return list;
}

void Dispatcher::PingIdleWorkers() {
  const absl::MutexLock lock(&mutex_);
  for (auto& [worker_id, worker] : workers_) {
    const bool is_idle = worker.since_activity.elapsed_seconds() >= kIdlePingSeconds &&
                         CountInFlightBatches(worker_id) == 0;
    if (is_idle && !std::exchange(worker.is_ping_pending, true)) worker.connection->SendPing();
  }
}

void Dispatcher::SetWorkerScheduled(schedule::WorkerId worker_id, bool is_scheduled) {
  WorkerEntry& worker = workers_.at(worker_id);
  if (std::exchange(worker.is_scheduled, is_scheduled) == is_scheduled) return;
  const auto thread_count = static_cast<int>(worker.info.threads());
  stats_.worker_count += is_scheduled ? 1 : -1;
  stats_.thread_count += is_scheduled ? thread_count : -thread_count;
  if (is_scheduled) return scheduler_.AddWorker(worker_id, thread_count);
  scheduler_.RemoveWorker(worker_id);
}

void Dispatcher::UpdateWorker(schedule::WorkerId worker_id) {
  const WorkerEntry& worker = workers_.at(worker_id);
  const bool takes_work =
      worker.availability == proto::AVAILABLE && !roster_.IsDrained(worker.info.name());
  if (worker.is_scheduled && !takes_work) {
    for (const schedule::BatchAssignment& batch : scheduler_.GetInFlightBatches(worker_id)) {
      CancelBatch(worker_id, batch.batch_id);
    }
    for (const std::string& digest : scene_residency_.EvictAll(worker_id)) {
      worker.connection->EvictScene(digest);
    }
  }
  SetWorkerScheduled(worker_id, takes_work);
  DispatchBatches();
}

proto::WorkerList::Worker Dispatcher::DescribeWorker(schedule::WorkerId worker_id) const {
  const WorkerEntry& worker = workers_.at(worker_id);
  proto::WorkerList::Worker info = worker.info;
  info.set_connected(true);
  info.set_drained(roster_.IsDrained(info.name()));
  info.set_batches_in_flight(CountInFlightBatches(worker_id));
  info.set_overdue(worker.is_scheduled && scheduler_.IsStraggler(worker_id));
  info.set_state(GetStateName(info, worker.availability));
  info.set_seconds_connected(worker.since_connected.elapsed_seconds());
  info.set_seconds_since_heartbeat(worker.since_activity.elapsed_seconds());
  info.set_pixels_per_second(
      worker.pixel_rate.GetRatePerSecond(worker.since_last_result.elapsed_seconds()));
  info.set_bytes_sent(static_cast<double>(worker.connection->GetBytesSent()));
  return info;
}

// A cancelled batch counts until the worker has stopped it.
size_t Dispatcher::CountInFlightBatches(schedule::WorkerId worker_id) const {
  const WorkerEntry& worker = workers_.at(worker_id);
  return worker.cancelled_batch_ids.size() +
         (worker.is_scheduled ? scheduler_.GetInFlightBatches(worker_id).size() : 0);
}

void Dispatcher::CancelBatch(schedule::WorkerId worker_id, schedule::BatchId batch_id) {
  WorkerEntry& worker = workers_.at(worker_id);
  worker.cancelled_batch_ids.insert(batch_id);
  worker.connection->CancelBatch(batch_id);
}

void Dispatcher::SendCancellations() {
  for (const schedule::CancelledBatch& batch : scheduler_.TakeCancelledBatches()) {
    stats_.superseded_batch_count += batch.is_superseded ? 1 : 0;
    CancelBatch(batch.worker_id, batch.batch_id);
  }
}

void Dispatcher::DispatchBatches() {
  SendCancellations();
  scheduler_.SetTime(clock_.elapsed_seconds());
  for (const schedule::BatchAssignment& assignment : scheduler_.AssignBatches()) {
    const ImageEntry& entry = images_.at(assignment.image_id);
    WorkerConnection& connection = *workers_.at(assignment.worker_id).connection;
    if (assignment.is_retry) connection.SendPing();
    if (!scene_residency_.IsResident(assignment.worker_id, entry.request->scene->digest())) {
      UploadScene(assignment.worker_id, entry.request->scene);
    }
    connection.SendBatch(MakeBatch(assignment, *entry.request, entry.tile_size));
  }
}

void Dispatcher::UploadScene(schedule::WorkerId worker_id,
                             const std::shared_ptr<const job::HashedScene>& scene) {
  std::set<std::string> pinned_digests;
  for (const schedule::BatchAssignment& batch : scheduler_.GetInFlightBatches(worker_id)) {
    pinned_digests.insert(images_.at(batch.image_id).request->scene->digest());
  }
  for (const std::string& digest :
       scene_residency_.MakeResident(worker_id, scene->digest(), pinned_digests)) {
    workers_.at(worker_id).connection->EvictScene(digest);
  }
  workers_.at(worker_id).connection->SendScene(scene);
}

}  // namespace tessera::dispatch
