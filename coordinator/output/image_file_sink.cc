#include "coordinator/output/image_file_sink.h"

#include <algorithm>
#include <utility>

#include "common/image/codec/image_validation.h"

namespace tessera::output {

job::EventAction ImageFileSink::HandleEvent(const proto::JobEvent& event) {
  if (event.has_image_begin() && status_.ok()) {
    const absl::StatusOr<job::EventAction> action = BeginImage(event.image_begin());
    if (action.ok()) return *action;
    RecordStatus(event.image_begin().image_id(), action.status());
  } else if (event.has_image_chunk() && pending_files_.contains(event.image_chunk().image_id())) {
    const proto::ImageChunk& chunk = event.image_chunk();
    RecordStatus(chunk.image_id(),
                 pending_files_[chunk.image_id()].file->Write(chunk.offset(), chunk.data()));
  } else if (event.has_image_end() && pending_files_.contains(event.image_end().image_id())) {
    RecordStatus(event.image_end().image_id(),
                 CommitImage(pending_files_.extract(event.image_end().image_id()).mapped()));
  } else if (event.has_aborted_image_id()) {
    pending_files_.erase(event.aborted_image_id());
  } else if (event.has_frame_end()) {
    std::erase_if(pending_files_, [&](const auto& entry) {
      return entry.second.image.frame_index() == event.frame_end().frame_index();
    });
    // After a local failure, a frame that the job reports as complete may lack a file.
    if (status_.ok()) RecordStatus(0, delegate_.OnFrameEnd(event.frame_end()));
  }
  return status_.ok() || !pending_files_.empty() ? job::EventAction::kContinue
                                                 : job::EventAction::kStop;
}

absl::StatusOr<job::EventAction> ImageFileSink::BeginImage(const proto::ImageBegin& image) {
  const absl::StatusOr<std::filesystem::path> path = delegate_.ResolveOutputPath(image);
  if (!path.ok()) return job::AddCallLocation(path.status(), image);
  const auto has_same_path = [&](const auto& entry) { return entry.second.file->path() == *path; };
  if (delegate_.CanReuseExistingFiles() && image::IsCompleteImageFile(*path, image.digest()) &&
      std::ranges::none_of(pending_files_, has_same_path)) {
    RETURN_IF_ERROR(delegate_.OnImageComplete(image, *path, /*is_reused=*/true));
    return job::EventAction::kSkip;
  }
  if (!delegate_.CanReplaceFile(image, *path)) return job::EventAction::kSkip;
  ASSIGN_OR_RETURN(std::unique_ptr<sys::AtomicFile> file, sys::AtomicFile::Create(*path));
  pending_files_[image.image_id()] = {image, std::move(file)};
  return job::EventAction::kContinue;
}

absl::Status ImageFileSink::CommitImage(PendingFile& pending) {
  ASSIGN_OR_RETURN(pending.file, delegate_.ConvertFile(pending.image, std::move(pending.file)));
  RETURN_IF_ERROR(delegate_.PrepareCommit(pending.image, *pending.file));
  if (!delegate_.CanReplaceFile(pending.image, pending.file->path())) return absl::OkStatus();
  RETURN_IF_ERROR(pending.file->Commit());
  return delegate_.OnImageComplete(pending.image, pending.file->path(), /*is_reused=*/false);
}

void ImageFileSink::RecordStatus(uint64_t image_id, absl::Status status) {
  if (status.ok()) return;
  status_ = std::move(status);
  pending_files_.erase(pending_files_.lower_bound(image_id), pending_files_.end());
}

}  // namespace tessera::output
