// Builds a thumbnail of one of a job's images while it renders. It does so even while no page polls
// it, so that a page that opens later shows every finished pixel, but then only within a small
// share of the job's time. Where pixels were skipped, it reads them from the image's file if it
// can.
#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/job/job_observer.h"
#include "coordinator/preview/thumbnail.h"

namespace tessera::preview {

class LivePreview : public job::JobObserver {
 public:
  // The preview is unwatched once PollStatus has not been called for this long.
  static constexpr double kPollTimeoutSeconds = 3;
  // The time that an unwatched preview may take: an allowance, plus a share of the elapsed time.
  static constexpr double kUnwatchedAllowanceSeconds = 0.1;
  static constexpr double kUnwatchedTimeShare = 0.01;

  // Returns the file that the image is being written to, or an empty path if it is not on this
  // host. Called on the job's thread.
  using FileLookup = std::function<std::filesystem::path(uint64_t image_id)>;
  // Returns a monotonic time in seconds. Called on any thread.
  using Clock = std::function<double()>;

  struct PreviewStatus {
    std::vector<uint32_t> active_frames;
    // These describe the displayed image. `revision` is 0 if there is none, and otherwise changes
    // whenever its pixels do.
    uint64_t revision = 0;
    uint32_t frame_index = 0;
    std::string file_name;
  };

  // Uses the steady clock.
  explicit LivePreview(FileLookup file_lookup);
  LivePreview(FileLookup file_lookup, Clock clock);

  bool IsWatched() override;
  void UpdateActiveImages(std::vector<uint32_t> active_frames,
                          const std::optional<ActiveImage>& oldest) override;
  void AddBatchResult(const ActiveImage& active_image, bool is_first_batch, const image::Rect& rect,
                      const proto::BatchResult& result) override;
  void RemoveImage(uint64_t image_id) override;

  // Restarts the poll timeout. May be called on any thread.
  PreviewStatus PollStatus();
  // Returns the displayed image, or kNotFound if there is none. May be called on any thread.
  absl::StatusOr<std::string> EncodePng();

 private:
  struct PreviewBuffer {
    uint64_t image_id;
    uint32_t frame_index;
    std::string file_name;
    std::filesystem::path file_path;
    proto::RenderSettings settings;
    Thumbnail thumbnail;
    int written_rows;
    bool is_finished = false;
    std::optional<double> last_read_time;
  };

  void CreateBuffer(const ActiveImage& active_image) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  PreviewBuffer* FindBuffer(uint64_t image_id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FillGapsFromFile();

  const FileLookup file_lookup_;
  const Clock clock_;
  const double start_time_;
  absl::Mutex mutex_;
  std::optional<double> last_poll_time_ ABSL_GUARDED_BY(mutex_);
  double last_buffer_creation_time_ ABSL_GUARDED_BY(mutex_);
  // The state of the rate limit on the buffers that first batches create.
  double next_buffer_time_ ABSL_GUARDED_BY(mutex_);
  double unwatched_seconds_ ABSL_GUARDED_BY(mutex_) = 0;
  // The displayed image, and possibly the next one, so that its first batches are not missed. A
  // finished image is kept only while it is the sole element.
  std::list<PreviewBuffer> buffers_ ABSL_GUARDED_BY(mutex_);
  std::vector<uint32_t> active_frames_ ABSL_GUARDED_BY(mutex_);
  uint64_t revision_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tessera::preview
