#include "coordinator/store/log_replayer.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "common/base/renderer_revision.h"
#include "common/image/codec/image_validation.h"

namespace tessera::store {

LogReplayer::Result LogReplayer::ReplayEntry(const JobStore::LogEntry& entry,
                                             bool is_job_finished) {
  if (!entry.frame_index) return entry.event ? SendEvent(*entry.event) : Result::kReplayed;

  auto& lost_in_frame = lost_entries_[*entry.frame_index];
  lost_in_frame.erase(entry.call_index);
  Result result = Result::kReplayed;
  if (!entry.event) {
    result = Result::kLost;
  } else if (entry.call_index) {
    result = ReplayImage(entry.event->image_begin(), entry.position);
  } else if (is_job_finished || entry.renderer_revision == kRendererRevision) {
    // Images of another revision are no longer part of this frame.
    std::erase_if(lost_in_frame,
                  [&](const auto& lost) { return lost.second != entry.renderer_revision; });
    const bool has_failed = entry.event->frame_end().status_code() != 0;
    if (lost_in_frame.empty() || has_failed) result = SendEvent(*entry.event);
  }
  if (result == Result::kLost) lost_in_frame[entry.call_index] = entry.renderer_revision;
  if (lost_in_frame.empty()) lost_entries_.erase(*entry.frame_index);
  return result;
}

std::set<uint32_t> LogReplayer::GetLostFrames() const {
  std::set<uint32_t> frame_indices;
  for (const auto& [frame_index, entries] : lost_entries_) frame_indices.insert(frame_index);
  return frame_indices;
}

LogReplayer::Result LogReplayer::ReplayImage(proto::ImageBegin image, int64_t position) {
  const std::filesystem::path path = store_.GetImagePath(job_id_, image);
  image.set_image_id(position);
  // Tessera 0.1.0 logged no size.
  if (image.width() == 0) {
    const image::Rect bounds = image::ReadImageBounds(path);
    image.set_width(bounds.width);
    image.set_height(bounds.height);
  }
  proto::JobEvent event;
  *event.mutable_image_begin() = image;
  // The file is verified only if the client needs it.
  const job::EventAction action = sink_(event);
  if (action == job::EventAction::kStop) return Result::kDisconnected;
  if (action == job::EventAction::kSkip) return Result::kReplayed;

  const auto abort_image = [&] {
    event.set_aborted_image_id(position);
    return sink_(event) == job::EventAction::kStop ? Result::kDisconnected : Result::kLost;
  };
  // Verifying before opening is safe while the job runs: it only renames intact files into place.
  if (!image::IsCompleteImageFile(path, image.digest())) return abort_image();
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const int64_t file_bytes = file.tellg();
  if (!file.seekg(0)) return abort_image();
  constexpr int64_t kChunkBytes = 256 << 10;
  for (int64_t offset = 0; offset < file_bytes; offset += kChunkBytes) {
    proto::ImageChunk& chunk = *event.mutable_image_chunk();
    chunk.set_image_id(position);
    chunk.set_offset(offset);
    std::string& data = *chunk.mutable_data();
    data.resize(std::min(kChunkBytes, file_bytes - offset));
    if (!file.read(data.data(), std::ssize(data))) return abort_image();
    if (sink_(event) == job::EventAction::kStop) return Result::kDisconnected;
  }
  event.mutable_image_end()->set_image_id(position);
  return SendEvent(event);
}

LogReplayer::Result LogReplayer::SendEvent(const proto::JobEvent& event) {
  return sink_(event) == job::EventAction::kStop ? Result::kDisconnected : Result::kReplayed;
}

absl::StatusOr<std::set<uint32_t>> FindLostFrames(JobStore& store, uint32_t job_id) {
  std::set<uint32_t> frame_indices;
  for (int64_t position = 0;;) {
    ASSIGN_OR_RETURN(const std::vector<JobStore::LogEntry> log, store.ReadLog(job_id, position));
    if (log.empty()) return frame_indices;
    position = log.back().position;
    for (const JobStore::LogEntry& entry : log) {
      if (!entry.frame_index) continue;
      const bool is_intact =
          entry.event &&
          (!entry.call_index ||
           image::IsCompleteImageFile(store.GetImagePath(job_id, entry.event->image_begin()),
                                      entry.event->image_begin().digest()));
      if (!is_intact) frame_indices.insert(*entry.frame_index);
    }
  }
}

}  // namespace tessera::store
