#include "coordinator/execution/image_collector.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/base/escape.h"
#include "common/base/stopwatch.h"
#include "coordinator/job/job_statistics.h"
#include "coordinator/job/tile_size.h"
#include "coordinator/job/worker_diagnostics.h"

namespace tessera::execution {
namespace {

// Evaluation pauses while the serialized scenes of the open images exceed this size.
constexpr size_t kMaxOpenSceneBytes = size_t{256} << 20;

proto::JobEvent MakeImageBeginEvent(const job::RenderRequest& request, uint64_t image_id,
                                    uint32_t frame_index, uint32_t call_index) {
  proto::JobEvent event;
  proto::ImageBegin& begin = *event.mutable_image_begin();
  begin.set_image_id(image_id);
  begin.set_file_name(request.file_name);
  job::SetCallLocation(begin, request.call_location);
  begin.set_frame_index(frame_index);
  begin.set_call_index(call_index);
  begin.set_digest(request.header.digest);
  begin.set_width(request.header.layout.data_window().width);
  begin.set_height(request.header.layout.data_window().height);
  return event;
}

}  // namespace

ImageCollector::ImageCollector(const JobSpec& spec, const job::FrameList& frames,
                               dispatch::Dispatcher& dispatcher, schedule::JobId job_id,
                               job::EventSink sink, OutputCallback on_output)
    : spec_(spec),
      frames_(frames),
      dispatcher_(dispatcher),
      job_id_(job_id),
      sink_(std::move(sink)),
      on_output_(std::move(on_output)),
      current_frame_index_(spec.skipped_frames.FindNextAbsent(0)) {}

bool ImageCollector::CanAddImage() const {
  if (current_frame_index_ >= frames_.size() || open_scene_bytes_ > kMaxOpenSceneBytes) {
    return false;
  }
  // The scheduler's own limit does not count complete images that wait for an earlier image.
  return std::ssize(open_images_) <= 16 + 8 * int64_t{dispatcher_.stats().worker_count};
}

void ImageCollector::AddImage(const std::shared_ptr<const job::RenderRequest>& request) {
  OpenFrame& frame = open_frames_[current_frame_index_];
  const uint64_t image_id = next_image_id_++;
  const proto::JobEvent begin_event =
      MakeImageBeginEvent(*request, image_id, current_frame_index_, frame.call_count++);
  if (sink_(begin_event) != job::EventAction::kContinue) return;

  const auto on_file_data = [this, image_id](uint64_t offset, std::string data) {
    EmitChunk(image_id, offset, std::move(data));
  };
  const auto on_result = [this, image_id](const image::Rect& rect, const std::string& worker_name,
                                          absl::StatusOr<proto::BatchResult> result) {
    on_output_({image_id, rect, worker_name, std::move(result)});
  };
  frame.pixel_count += request->header.layout.data_window().area();
  UpdateRemainingPixels(frame);
  OpenImage& open_image =
      open_images_
          .emplace(image_id, OpenImage{current_frame_index_, request,
                                       output::BandAssembler(request->header, on_file_data)})
          .first->second;
  open_scene_bytes_ += request->scene->serialized_size();
  frame.image_ids.push_back(image_id);

  std::vector<image::Rect> completed_rects;
  if (spec_.checkpoints != nullptr) {
    spec_.checkpoints->OpenImage(begin_event.image_begin(),
                                 [&](const image::Rect& rect, proto::BatchResult& result) {
                                   completed_rects.push_back(rect);
                                   AssembleBatch(image_id, rect, result);
                                 });
  }
  if (open_image.assembler.is_complete()) {
    if (spec_.observer != nullptr) spec_.observer->RemoveImage(image_id);
    return EmitCompletedImages(current_frame_index_);
  }
  open_image.dispatcher_image_id = dispatcher_.AddImage(
      job_id_, request, job::GetTileSize(spec_.options), on_result, completed_rects);
  if (!completed_rects.empty()) {
    dispatcher_.SetWrittenRows(*open_image.dispatcher_image_id,
                               open_image.assembler.written_rows());
  }
}

void ImageCollector::EndEvaluation(absl::Status status) {
  TruncateFrame(current_frame_index_, next_image_id_, std::move(status));
}

absl::Status ImageCollector::AddBatchOutput(BatchOutput output) {
  const auto entry = open_images_.find(output.image_id);
  if (entry == open_images_.end()) return output.result.status();
  if (!output.result.ok()) {
    return AddContext(output.result.status(), "cannot render \"{}\" in frame {}",
                      EscapeControlCharacters(entry->second.request->file_name),
                      frames_[entry->second.frame_index]);
  }
  AddBatchResult(output.image_id, output.rect, *output.result);
  return absl::OkStatus();
}

void ImageCollector::AddBatchResult(uint64_t image_id, const image::Rect& rect,
                                    proto::BatchResult& result) {
  OpenImage& open_image = open_images_.at(image_id);
  const job::RenderRequest& request = *open_image.request;
  const scene::Scene& scene = request.scene->scene();
  if (absl::Status status = job::GetBatchStatus(result, scene, spec_.program); !status.ok()) {
    return TruncateFrame(open_image.frame_index, image_id, std::move(status));
  }
  if (result.diagnostics().has_solid_containing_camera()) {
    EmitWarning(*job::FormatCameraInsideWarning(result.diagnostics(), scene, spec_.program,
                                                fmt::format("\"{}\"", request.file_name)));
  }
  job::AddBatchStatistics(result, scene, spec_.program, statistics_);
  statistics_.set_worker_threads(
      std::max<uint32_t>(statistics_.worker_threads(), dispatcher_.stats().thread_count));
  rendered_fraction_ += static_cast<double>(rect.area()) / frames_.size() /
                        static_cast<double>(open_frames_.at(open_image.frame_index).pixel_count);

  const Stopwatch stopwatch;
  if (spec_.checkpoints != nullptr) spec_.checkpoints->AddBatch(image_id, rect, result);
  AssembleBatch(image_id, rect, result);
  if (open_image.assembler.is_complete()) {
    RemoveFromDispatcher(image_id);
    EmitCompletedImages(open_image.frame_index);
  } else if (open_image.dispatcher_image_id) {
    dispatcher_.SetWrittenRows(*open_image.dispatcher_image_id,
                               open_image.assembler.written_rows());
  }
  statistics_.set_output_seconds(statistics_.output_seconds() + stopwatch.elapsed_seconds());
}

void ImageCollector::AssembleBatch(uint64_t image_id, const image::Rect& rect,
                                   proto::BatchResult& result) {
  OpenImage& open_image = open_images_.at(image_id);
  open_frames_.at(open_image.frame_index).rendered_pixel_count += rect.area();
  const bool is_first_batch = !std::exchange(open_image.has_results, true);
  if (spec_.observer != nullptr) {
    spec_.observer->AddBatchResult(open_image.ToActiveImage(image_id), is_first_batch, rect,
                                   result);
  }
  const std::vector<image::Rect> strips = open_image.request->header.layout.SplitIntoStrips(rect);
  for (int i = 0; i < result.strips_size(); ++i) {
    open_image.assembler.AddStrip(strips[i], std::move(*result.mutable_strips(i)->mutable_data()));
  }
}

void ImageCollector::DiscardImages() {
  while (!open_images_.empty()) CloseImage(open_images_.begin()->first);
}

proto::Progress ImageCollector::GetProgress() const {
  double completed_frames = spec_.skipped_frames.size() + ended_frame_count_;
  for (const auto& [frame_index, frame] : open_frames_) {
    completed_frames +=
        static_cast<double>(frame.rendered_pixel_count) / std::max<double>(frame.pixel_count, 1);
  }
  proto::Progress progress;
  progress.set_fraction(completed_frames / frames_.size());
  progress.set_has_pixels(!open_images_.empty() || statistics_.pixel_count() > 0);
  progress.set_worker_count(dispatcher_.stats().worker_count);
  return progress;
}

void ImageCollector::UpdateObserver() const {
  if (spec_.observer == nullptr || !spec_.observer->IsWatched()) return;
  std::vector<uint32_t> active_frames;
  for (const auto& [frame_index, frame] : open_frames_) {
    if (frame.rendered_pixel_count > 0) active_frames.push_back(frame_index);
  }
  const auto oldest = std::ranges::find_if(
      open_images_, [](const auto& entry) { return entry.second.dispatcher_image_id.has_value(); });
  spec_.observer->UpdateActiveImages(
      std::move(active_frames), oldest == open_images_.end()
                                    ? std::nullopt
                                    : std::optional(oldest->second.ToActiveImage(oldest->first)));
}

void ImageCollector::UpdateRemainingPixels(const OpenFrame& frame) {
  const int64_t started_frame_count =
      spec_.skipped_frames.size() + ended_frame_count_ + std::ssize(open_frames_);
  dispatcher_.SetEstimatedRemainingPixels(
      job_id_, std::max<int64_t>(frames_.size() - started_frame_count, 0) * frame.pixel_count);
}

void ImageCollector::TruncateFrame(uint32_t frame_index, uint64_t first_image_id,
                                   absl::Status status) {
  OpenFrame& frame = open_frames_[frame_index];
  while (!frame.image_ids.empty() && frame.image_ids.back() >= first_image_id) {
    CloseImage(frame.image_ids.back());
    if (spec_.checkpoints != nullptr) spec_.checkpoints->RemoveImage(frame.image_ids.back());
    frame.image_ids.pop_back();
  }
  frame.status = std::move(status);
  if (frame_index == current_frame_index_) {
    current_frame_index_ = spec_.skipped_frames.FindNextAbsent(frame_index + 1);
    UpdateRemainingPixels(frame);
  }
  EmitCompletedImages(frame_index);
}

// Images end in call order, so that the later of two with one file name overwrites the earlier, and
// none is written after an error. The frame ends after its last image.
void ImageCollector::EmitCompletedImages(uint32_t frame_index) {
  OpenFrame& frame = open_frames_.at(frame_index);
  proto::JobEvent event;
  for (; !frame.image_ids.empty(); frame.image_ids.pop_front()) {
    const uint64_t image_id = frame.image_ids.front();
    const OpenImage& open_image = open_images_.at(image_id);
    if (!open_image.assembler.is_complete()) return;
    job::AddImageStatistics(*open_image.request, statistics_);
    event.mutable_image_end()->set_image_id(image_id);
    const bool is_written = sink_(event) != job::EventAction::kStop;
    if (is_written && spec_.checkpoints != nullptr) spec_.checkpoints->RemoveImage(image_id);
    CloseImage(image_id);
  }
  if (frame_index == current_frame_index_) return;
  event.mutable_frame_end()->set_frame_index(frame_index);
  job::SetStatus(*event.mutable_frame_end(), frame.status);
  sink_(event);
  open_frames_.erase(frame_index);
  ++ended_frame_count_;
}

void ImageCollector::RemoveFromDispatcher(uint64_t image_id) {
  const std::optional<schedule::ImageId> dispatcher_image_id =
      std::exchange(open_images_.at(image_id).dispatcher_image_id, std::nullopt);
  if (!dispatcher_image_id) return;
  dispatcher_.RemoveImage(*dispatcher_image_id);
  if (spec_.observer != nullptr) spec_.observer->RemoveImage(image_id);
}

void ImageCollector::CloseImage(uint64_t image_id) {
  RemoveFromDispatcher(image_id);
  open_scene_bytes_ -= open_images_.at(image_id).request->scene->serialized_size();
  open_images_.erase(image_id);
}

void ImageCollector::EmitMessages(const gml::ProgramMessages& messages) {
  for (const auto& [is_warning, text] : messages) {
    if (is_warning) {
      EmitWarning(text);
    } else {
      EmitText(text);
    }
  }
}

// Warnings are deduplicated and limited, since one usually applies to every frame.
void ImageCollector::EmitWarning(const std::string& warning) {
  if (emitted_warnings_.size() < spec_.max_warning_count &&
      emitted_warnings_.insert(warning).second) {
    EmitText(warning);
  }
}

void ImageCollector::EmitText(const std::string& text) {
  proto::JobEvent event;
  event.set_warning(text);
  sink_(event);
}

void ImageCollector::EmitChunk(uint64_t image_id, uint64_t offset, std::string data) {
  statistics_.set_file_bytes(statistics_.file_bytes() + data.size());
  proto::JobEvent event;
  proto::ImageChunk& chunk = *event.mutable_image_chunk();
  chunk.set_image_id(image_id);
  chunk.set_offset(offset);
  chunk.set_data(std::move(data));
  sink_(event);
}

}  // namespace tessera::execution
