// Tracks a job's open frames and images. It submits each render request to the dispatcher,
// assembles the batch results into file data, and emits the image and frame events in the order
// that proto/job.proto specifies. Not thread-safe.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "common/gml/program_messages.h"
#include "coordinator/dispatch/dispatcher.h"
#include "coordinator/execution/job_spec.h"
#include "coordinator/job/events.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/output/band_assembler.h"

namespace tessera::execution {

class ImageCollector {
 public:
  struct BatchOutput {
    uint64_t image_id;
    image::Rect rect;
    std::string worker_name;
    absl::StatusOr<proto::BatchResult> result;
  };
  // Called on any thread, like Dispatcher::ResultCallback. The owner must pass each output to
  // AddBatchOutput on the collector's thread.
  using OutputCallback = std::function<void(BatchOutput)>;

  // `spec`, `frames` and `dispatcher` must outlive the collector.
  ImageCollector(const JobSpec& spec, const job::FrameList& frames,
                 dispatch::Dispatcher& dispatcher, schedule::JobId job_id, job::EventSink sink,
                 OutputCallback on_output);

  // The index of the frame that is being evaluated. At least frames.size() after the last frame.
  uint32_t current_frame_index() const { return current_frame_index_; }
  // Whether every frame has ended.
  bool is_complete() const {
    return current_frame_index_ >= frames_.size() && open_frames_.empty();
  }
  // Whether a frame is left to evaluate, and the open images leave capacity for another.
  bool CanAddImage() const;

  // Opens the next image of the current frame, unless the sink skips it. The pixels in its
  // checkpoint are not rendered again.
  void AddImage(const std::shared_ptr<const job::RenderRequest>& request);
  void EmitMessages(const gml::ProgramMessages& messages);
  // Advances to the next frame. The current one ends with `status` once its images are complete.
  void EndEvaluation(absl::Status status);
  // An error in a batch result fails only its frame. Returns an error, which must end the job, if
  // the dispatcher has abandoned the image: other frames would probably crash workers too.
  absl::Status AddBatchOutput(BatchOutput output);
  // Removes all open images from the dispatcher. Their checkpoints remain. No image or output may
  // be added afterward.
  void DiscardImages();

  proto::Progress GetProgress() const;
  // The part of the job that workers have rendered in this run.
  double rendered_fraction() const { return rendered_fraction_; }
  // The total serialized size of the open images' scenes.
  size_t open_scene_bytes() const { return open_scene_bytes_; }
  // Reports the active frames to the job's observer, if it is watched.
  void UpdateObserver() const;
  // The total and evaluation times are unset.
  const proto::JobStatistics& statistics() const { return statistics_; }

 private:
  struct OpenFrame {
    std::deque<uint64_t> image_ids;  // in call order
    uint32_t call_count = 0;
    int64_t pixel_count = 0;
    int64_t rendered_pixel_count = 0;
    absl::Status status;
  };
  struct OpenImage {
    uint32_t frame_index;
    std::shared_ptr<const job::RenderRequest> request;
    output::BandAssembler assembler;
    // Set while the image needs pixels.
    std::optional<schedule::ImageId> dispatcher_image_id;
    bool has_results = false;

    job::JobObserver::ActiveImage ToActiveImage(uint64_t image_id) const {
      return {image_id, frame_index, *request, assembler.written_rows()};
    }
  };

  void AddBatchResult(uint64_t image_id, const image::Rect& rect, proto::BatchResult& result);
  // Adds the pixels of a batch that is new or from a checkpoint, and consumes its strips.
  void AssembleBatch(uint64_t image_id, const image::Rect& rect, proto::BatchResult& result);
  // Estimates that each later frame has as many pixels as `frame`.
  void UpdateRemainingPixels(const OpenFrame& frame);
  // Discards the frame's images from `first_image_id` on, and stops its evaluation. The frame ends
  // with `status` once its earlier images are complete.
  void TruncateFrame(uint32_t frame_index, uint64_t first_image_id, absl::Status status);
  void EmitCompletedImages(uint32_t frame_index);
  void RemoveFromDispatcher(uint64_t image_id);
  void CloseImage(uint64_t image_id);
  void EmitWarning(const std::string& warning);
  void EmitText(const std::string& text);
  void EmitChunk(uint64_t image_id, uint64_t offset, std::string data);

  const JobSpec& spec_;
  const job::FrameList& frames_;
  dispatch::Dispatcher& dispatcher_;
  const schedule::JobId job_id_;
  const job::EventSink sink_;
  const OutputCallback on_output_;

  uint32_t current_frame_index_;
  uint32_t ended_frame_count_ = 0;
  uint64_t next_image_id_ = 0;
  std::map<uint32_t, OpenFrame> open_frames_;
  std::map<uint64_t, OpenImage> open_images_;
  size_t open_scene_bytes_ = 0;
  double rendered_fraction_ = 0;
  std::set<std::string> emitted_warnings_;
  proto::JobStatistics statistics_;
};

}  // namespace tessera::execution
