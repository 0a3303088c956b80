#include "coordinator/preview/live_preview.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/base/stopwatch.h"

namespace tessera::preview {
namespace {

// Limits how often the displayed image changes, whatever the frame rate of the job. A burst is
// allowed, so that a slow image which follows a few quick ones is not missed.
constexpr double kMinSecondsPerImage = 0.5;
constexpr int kMaxImageBurst = 4;
constexpr double kMinSecondsBetweenFileReads = 2;

}  // namespace

LivePreview::LivePreview(FileLookup file_lookup)
    : LivePreview(std::move(file_lookup),
                  [stopwatch = Stopwatch()] { return stopwatch.elapsed_seconds(); }) {}

LivePreview::LivePreview(FileLookup file_lookup, Clock clock)
    : file_lookup_(std::move(file_lookup)),
      clock_(std::move(clock)),
      start_time_(clock_()),
      last_buffer_creation_time_(start_time_),
      next_buffer_time_(start_time_ - kMaxImageBurst * kMinSecondsPerImage) {}

bool LivePreview::IsWatched() {
  const absl::MutexLock lock(&mutex_);
  if (last_poll_time_ && clock_() - *last_poll_time_ > kPollTimeoutSeconds) {
    last_poll_time_.reset();
    active_frames_.clear();
  }
  return last_poll_time_.has_value();
}

void LivePreview::UpdateActiveImages(std::vector<uint32_t> active_frames,
                                     const std::optional<ActiveImage>& oldest) {
  const absl::MutexLock lock(&mutex_);
  active_frames_ = std::move(active_frames);
  // The interval is longer than in AddBatchResult, whose images have no missing batches.
  const bool is_stale =
      buffers_.empty() || (buffers_.front().is_finished &&
                           clock_() - last_buffer_creation_time_ > 2 * kMinSecondsPerImage);
  if (oldest && is_stale) CreateBuffer(*oldest);
}

void LivePreview::AddBatchResult(const ActiveImage& active_image, bool is_first_batch,
                                 const image::Rect& rect, const proto::BatchResult& result) {
  const bool is_watched = IsWatched();
  const absl::MutexLock lock(&mutex_);
  const double now = clock_();
  if (!is_watched &&
      unwatched_seconds_ > kUnwatchedAllowanceSeconds + kUnwatchedTimeShare * (now - start_time_)) {
    buffers_.clear();
    return;
  }
  if (is_first_batch && buffers_.size() < 2 && now > next_buffer_time_) {
    next_buffer_time_ = std::max(next_buffer_time_, now - kMaxImageBurst * kMinSecondsPerImage) +
                        kMinSecondsPerImage;
    CreateBuffer(active_image);
  }
  PreviewBuffer* const buffer = FindBuffer(active_image.image_id);
  if (buffer == nullptr) return;
  const image::PixelLayout& layout = active_image.request.header.layout;
  const std::vector<image::Rect> strips = layout.SplitIntoStrips(rect);
  for (int i = 0; i < result.strips_size(); ++i) {
    buffer->thumbnail.AddStrip(layout, strips[i], result.strips(i).data());
  }
  buffer->written_rows = active_image.written_rows;
  ++revision_;
  if (!is_watched) unwatched_seconds_ += clock_() - now;
}

void LivePreview::RemoveImage(uint64_t image_id) {
  const absl::MutexLock lock(&mutex_);
  PreviewBuffer* const buffer = FindBuffer(image_id);
  if (buffer == nullptr) return;
  buffer->is_finished = true;
  if (buffers_.size() > 1) std::erase_if(buffers_, std::mem_fn(&PreviewBuffer::is_finished));
  ++revision_;
}

LivePreview::PreviewStatus LivePreview::PollStatus() {
  const absl::MutexLock lock(&mutex_);
  last_poll_time_ = clock_();
  if (buffers_.empty()) return {active_frames_};
  return {active_frames_, revision_, buffers_.front().frame_index, buffers_.front().file_name};
}

absl::StatusOr<std::string> LivePreview::EncodePng() {
  FillGapsFromFile();
  absl::ReleasableMutexLock lock(&mutex_);
  if (buffers_.empty()) return NotFoundError("no image is being previewed");
  const PreviewBuffer snapshot = buffers_.front();
  lock.Release();
  return snapshot.thumbnail.EncodePng(snapshot.written_rows);
}

void LivePreview::CreateBuffer(const ActiveImage& active_image) {
  if (FindBuffer(active_image.image_id) != nullptr) return;
  std::erase_if(buffers_, std::mem_fn(&PreviewBuffer::is_finished));
  const image::PixelLayout& layout = active_image.request.header.layout;
  buffers_.push_back({active_image.image_id, active_image.frame_index,
                      active_image.request.file_name, file_lookup_(active_image.image_id),
                      layout.settings(), Thumbnail(layout), active_image.written_rows});
  last_buffer_creation_time_ = clock_();
  ++revision_;
}

LivePreview::PreviewBuffer* LivePreview::FindBuffer(uint64_t image_id) {
  const auto buffer = std::ranges::find(buffers_, image_id, &PreviewBuffer::image_id);
  return buffer == buffers_.end() ? nullptr : &*buffer;
}

// Reading a large file takes seconds, so the mutex is released meanwhile.
void LivePreview::FillGapsFromFile() {
  absl::ReleasableMutexLock lock(&mutex_);
  if (buffers_.empty()) return;
  PreviewBuffer& displayed = buffers_.front();
  if (displayed.file_path.empty() || !displayed.thumbnail.HasGapsAbove(displayed.written_rows)) {
    return;
  }
  const double now = clock_();
  if (displayed.last_read_time && now - *displayed.last_read_time < kMinSecondsBetweenFileReads) {
    return;
  }
  displayed.last_read_time = now;
  const auto [image_id, file_path, settings] =
      std::tuple(displayed.image_id, displayed.file_path, displayed.settings);
  lock.Release();

  const absl::StatusOr<Thumbnail> file_thumbnail = Thumbnail::FromFile(file_path, settings);
  const absl::MutexLock update_lock(&mutex_);
  PreviewBuffer* const buffer = FindBuffer(image_id);
  if (buffer != nullptr && file_thumbnail.ok()) buffer->thumbnail.FillGapsFrom(*file_thumbnail);
}

}  // namespace tessera::preview
