#include "tests/support/simulation.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <utility>

namespace tessera::test {
namespace {

constexpr schedule::JobId kJobId = 1;
constexpr double kStragglerCheckSeconds = 0.1;
constexpr double kMessageBytes = 200;
// A worker that stalls for this long is disconnected, as by keepalive.
constexpr double kPeerTimeoutSeconds = 25;

// One direction of the coordinator's network link, which carries one message at a time.
struct NetworkLink {
  double idle_time = 0;

  double ScheduleTransfer(double now, double bytes, const SimulationConfig& config) {
    idle_time = std::max(idle_time, now) + (bytes + kMessageBytes) / config.link_bytes_per_second;
    return idle_time + config.round_trip_seconds / 2;
  }
};

class Simulation {
 public:
  Simulation(const SimulationConfig& config,
             const std::function<void(const schedule::BatchAssignment&)>& on_result)
      : config_(config),
        on_result_(on_result),
        random_(config.seed),
        image_cost_(ComputeCost(config.tiling.bounds)) {}

  SimulationResult Run() {
    scheduler_.AddJob(kJobId);
    for (const double speed : config_.worker_speeds) AddWorker(speed);
    CheckStragglers();
    const double ideal_seconds =
        config_.image_count * config_.image_seconds / config_.thread_count /
        std::accumulate(config_.worker_speeds.begin(), config_.worker_speeds.end(), 0.0);
    while (finished_image_count_ < config_.image_count &&
           now_ < 1000 * (ideal_seconds + kPeerTimeoutSeconds)) {
      const auto event = events_.extract(events_.begin());
      scheduler_.SetTime(now_ = event.key());
      event.mapped()();
      EvaluateImageIfNeeded();
      for (const schedule::CancelledBatch& batch : scheduler_.TakeCancelledBatches()) {
        CancelBatch(batch);
      }
      for (const schedule::BatchAssignment& batch : scheduler_.AssignBatches()) SendBatch(batch);
    }
    result_.is_finished = finished_image_count_ == config_.image_count;
    result_.elapsed_seconds = now_;
    result_.efficiency = ideal_seconds / now_;
    const double thread_count = config_.thread_count * std::ssize(config_.worker_speeds);
    for (const auto& [time, thread_seconds] : remaining_thread_seconds_by_time_) {
      if (time < 0.1 * now_ || time > 0.9 * now_) continue;
      result_.max_estimate_error = std::max(
          result_.max_estimate_error, std::abs(thread_seconds / thread_count / (now_ - time) - 1));
    }
    return result_;
  }

 private:
  struct Worker {
    double speed;
    std::deque<schedule::BatchAssignment> queued_batches;
    // 0 while the worker is idle.
    schedule::BatchId running_batch_id = 0;
    bool is_stalled = false;
    std::set<schedule::ImageId> prepared_images;
  };
  struct OpenImage {
    std::vector<int64_t> missing_pixels_by_band;
    size_t written_band_count = 0;
    std::set<schedule::WorkerId> resident_workers;
  };

  void ScheduleEvent(double time, std::function<void()> event) {
    events_.emplace(time, std::move(event));
  }
  double SampleUniform(double max_value) {
    return std::uniform_real_distribution(0.0, max_value)(random_);
  }
  bool SampleBernoulli(double probability) {
    return probability > 0 && SampleUniform(1) < probability;
  }

  // Returns the relative cost of `rect`, in an image with a cheap sky, a more expensive ground and
  // one still more expensive object.
  double ComputeCost(const image::Rect& rect) const {
    const image::Rect& bounds = config_.tiling.bounds;
    const auto get_overlap_area = [&](const image::Rect& region) {
      const image::Rect overlap = image::IntersectRects(rect, region);
      return overlap.width > 0 && overlap.height > 0 ? static_cast<double>(overlap.area()) : 0;
    };
    const double ground_cost = std::sqrt(config_.max_cost_ratio);
    return get_overlap_area(bounds) +
           (ground_cost - 1) * get_overlap_area({bounds.x, bounds.y + bounds.height / 3,
                                                 bounds.width, bounds.height}) +
           (config_.max_cost_ratio - ground_cost) *
               get_overlap_area({bounds.x + bounds.width / 2, bounds.y + bounds.height / 2,
                                 bounds.width / 4, bounds.height / 3});
  }

  void AddWorker(double speed) {
    workers_.emplace(next_worker_id_, Worker{speed});
    scheduler_.AddWorker(next_worker_id_++, config_.thread_count);
  }

  void CrashWorker(schedule::WorkerId id) {
    const double speed = workers_.extract(id).mapped().speed;
    scheduler_.RemoveWorker(id);
    ScheduleEvent(now_ + SampleUniform(5), [this, speed] { AddWorker(speed); });
    if (SampleBernoulli(0.2)) {
      ScheduleEvent(now_ + SampleUniform(5), [this, speed] { AddWorker(2 * speed); });
    }
  }

  void CheckStragglers() {
    scheduler_.CheckStragglers();
    remaining_thread_seconds_by_time_.emplace_back(
        now_, scheduler_.EstimateRemainingThreadSeconds(kJobId).value_or(INFINITY));
    ScheduleEvent(now_ + kStragglerCheckSeconds, [this] { CheckStragglers(); });
  }

  void EvaluateImageIfNeeded() {
    if (is_evaluating_ || std::cmp_equal(last_image_id_, config_.image_count) ||
        !scheduler_.NeedsMoreImages(kJobId)) {
      return;
    }
    is_evaluating_ = true;
    ScheduleEvent(now_ + config_.evaluate_seconds, [this] {
      is_evaluating_ = false;
      const schedule::ImageTiling& tiling = config_.tiling;
      OpenImage& open_image = open_images_[++last_image_id_];
      for (int y = 0; y < tiling.bounds.height; y += tiling.band_height) {
        open_image.missing_pixels_by_band.push_back(
            int64_t{tiling.bounds.width} * std::min(tiling.band_height, tiling.bounds.height - y));
      }
      scheduler_.SetEstimatedRemainingPixels(
          kJobId, (config_.image_count - last_image_id_) * tiling.bounds.area());
      scheduler_.AddImage(last_image_id_, kJobId, tiling);
      result_.max_open_images = std::max(result_.max_open_images, open_images_.size());
    });
  }

  void SendBatch(const schedule::BatchAssignment& batch) {
    ++result_.batch_count;
    const bool needs_upload =
        open_images_.at(batch.image_id).resident_workers.insert(batch.worker_id).second;
    const double bytes = needs_upload ? static_cast<double>(config_.tiling.scene_bytes) : 0;
    ScheduleEvent(downlink_.ScheduleTransfer(now_, bytes, config_), [this, batch] {
      if (!workers_.contains(batch.worker_id)) return;
      workers_.at(batch.worker_id).queued_batches.push_back(batch);
      StartNextBatch(batch.worker_id);
    });
  }

  // A stalled worker finishes its batch instead, and the result serves as its response.
  void CancelBatch(const schedule::CancelledBatch& batch) {
    if (batch.is_superseded) ++result_.superseded_batch_count;
    ScheduleEvent(downlink_.ScheduleTransfer(now_, 0, config_), [this, batch] {
      if (!workers_.contains(batch.worker_id)) return;
      Worker& worker = workers_.at(batch.worker_id);
      std::erase_if(worker.queued_batches, [&](const schedule::BatchAssignment& queued) {
        return queued.batch_id == batch.batch_id;
      });
      if (worker.is_stalled) return;
      if (worker.running_batch_id == batch.batch_id) worker.running_batch_id = 0;
      StartNextBatch(batch.worker_id);
      ScheduleEvent(uplink_.ScheduleTransfer(now_, 0, config_),
                    [this, batch] { RecordHeartbeat(batch.worker_id); });
    });
  }

  void StartNextBatch(schedule::WorkerId id) {
    Worker& worker = workers_.at(id);
    if (worker.running_batch_id != 0 || worker.queued_batches.empty()) return;
    const schedule::BatchAssignment batch = worker.queued_batches.front();
    worker.queued_batches.pop_front();
    worker.running_batch_id = batch.batch_id;

    const schedule::BatchTiming timing = {
        worker.prepared_images.insert(batch.image_id).second
            ? config_.prepare_seconds / worker.speed
            : 0,
        config_.image_seconds * ComputeCost(batch.rect) / image_cost_ / worker.speed};
    const auto pixel_count = static_cast<double>(batch.rect.area());
    const double seconds =
        timing.prepare_seconds +
        timing.trace_seconds / pixel_count * std::ceil(pixel_count / config_.thread_count);
    const double stall_seconds =
        SampleBernoulli(config_.stall_probability) ? SampleUniform(1.2 * kPeerTimeoutSeconds) : 0;
    const bool will_crash = SampleBernoulli(config_.crash_probability);
    worker.is_stalled = stall_seconds > 0 || will_crash;
    if (stall_seconds > kPeerTimeoutSeconds) {
      return ScheduleEvent(now_ + kPeerTimeoutSeconds, [this, id] { CrashWorker(id); });
    }
    if (will_crash) {
      return ScheduleEvent(now_ + SampleUniform(seconds), [this, id] { CrashWorker(id); });
    }
    ScheduleEvent(now_ + stall_seconds + seconds, [this, batch, timing] {
      const auto entry = workers_.find(batch.worker_id);
      if (entry == workers_.end() || entry->second.running_batch_id != batch.batch_id) return;
      SendResult(batch, timing);
      entry->second.running_batch_id = 0;
      entry->second.is_stalled = false;
      StartNextBatch(batch.worker_id);
    });
  }

  void SendResult(const schedule::BatchAssignment& batch, const schedule::BatchTiming& timing) {
    const bool has_full_bands = batch.rect.width == config_.tiling.bounds.width;
    const double bytes =
        static_cast<double>(batch.rect.area()) *
        (has_full_bands ? config_.band_bytes_per_pixel : config_.strip_bytes_per_pixel);
    const double arrival_time = coordinator_idle_time_ =
        std::max(coordinator_idle_time_, uplink_.ScheduleTransfer(now_, bytes, config_)) +
        config_.result_seconds;
    const auto receive_result = [this, batch, timing] { ReceiveResult(batch, timing); };
    ScheduleEvent(
        arrival_time + (SampleBernoulli(config_.delay_probability) ? SampleUniform(10) : 0),
        receive_result);
    if (SampleBernoulli(config_.duplicate_probability)) {
      ScheduleEvent(arrival_time + SampleUniform(1), receive_result);
    }
  }

  void ReceiveResult(const schedule::BatchAssignment& batch, const schedule::BatchTiming& timing) {
    if (!scheduler_.FindInFlightBatch(batch.worker_id, batch.batch_id)) {
      return RecordHeartbeat(batch.worker_id);
    }
    scheduler_.CompleteBatch(batch.batch_id, timing);
    if (on_result_) on_result_(batch);
    const schedule::ImageTiling& tiling = config_.tiling;
    OpenImage& open_image = open_images_.at(batch.image_id);
    std::vector<int64_t>& missing_pixels = open_image.missing_pixels_by_band;
    for (int y = batch.rect.y; y < batch.rect.bottom(); ++y) {
      missing_pixels.at((y - tiling.bounds.y) / tiling.band_height) -= batch.rect.width;
    }
    size_t& band_count = open_image.written_band_count;
    while (band_count < missing_pixels.size() && missing_pixels[band_count] == 0) ++band_count;
    scheduler_.SetWrittenRows(batch.image_id, static_cast<int>(band_count) * tiling.band_height);
    if (band_count == missing_pixels.size()) CloseImage(batch.image_id);
  }

  void CloseImage(schedule::ImageId id) {
    scheduler_.RemoveImage(id);
    open_images_.erase(id);
    ++finished_image_count_;
  }

  void RecordHeartbeat(schedule::WorkerId id) {
    if (workers_.contains(id)) scheduler_.RecordHeartbeat(id);
  }

  const SimulationConfig& config_;
  const std::function<void(const schedule::BatchAssignment&)>& on_result_;
  std::mt19937_64 random_;
  const double image_cost_;
  schedule::Scheduler scheduler_;
  double now_ = 0;
  std::multimap<double, std::function<void()>> events_;
  NetworkLink uplink_;
  NetworkLink downlink_;
  double coordinator_idle_time_ = 0;
  std::map<schedule::WorkerId, Worker> workers_;
  schedule::WorkerId next_worker_id_ = 1;
  std::map<schedule::ImageId, OpenImage> open_images_;
  schedule::ImageId last_image_id_ = 0;
  bool is_evaluating_ = false;
  int finished_image_count_ = 0;
  std::vector<std::pair<double, double>> remaining_thread_seconds_by_time_;
  SimulationResult result_;
};

}  // namespace

SimulationResult RunSimulation(
    const SimulationConfig& config,
    const std::function<void(const schedule::BatchAssignment&)>& on_result) {
  return Simulation(config, on_result).Run();
}

std::vector<double> MakeWorkerSpeeds(int worker_count, double ratio) {
  std::vector<double> speeds(worker_count);
  for (int i = 0; i < worker_count; ++i) {
    // 7919 is prime, so this permutes the steps, and speed does not correlate with worker ID.
    const double step = i * int64_t{7919} % worker_count / std::max(worker_count - 1.0, 1.0);
    speeds[i] = (1 + (ratio - 1) * step) * 2 / (1 + ratio);
  }
  return speeds;
}

}  // namespace tessera::test
