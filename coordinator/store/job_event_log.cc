#include "coordinator/store/job_event_log.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "common/image/codec/image_validation.h"

namespace tessera::store {
namespace {

// Atomically replaces `path` with a hard link to `source`. Stored images are never modified in
// place, so the two stay independent.
bool LinkFile(const std::filesystem::path& source, const std::filesystem::path& path) {
  const std::filesystem::path temp_path = path.parent_path() / ".tessera-link";
  unlink(temp_path.c_str());
  return link(source.c_str(), temp_path.c_str()) == 0 &&
         std::rename(temp_path.c_str(), path.c_str()) == 0;
}

}  // namespace

job::EventAction JobEventLogWriter::HandleEvent(const proto::JobEvent& event) {
  // A failure to log a warning does not stop the job. On a full disk, the next image does.
  if (event.has_warning()) store_.AppendLogEntry(job_id_, event).IgnoreError();
  if (event.has_image_begin()) {
    unlogged_images_[event.image_begin().frame_index()][event.image_begin().call_index()].reset();
  }
  return file_sink_.HandleEvent(event);
}

absl::StatusOr<std::filesystem::path> JobEventLogWriter::ResolveOutputPath(
    const proto::ImageBegin& image_begin) {
  std::filesystem::path path = store_.GetImagePath(job_id_, image_begin);
  const std::string& digest = image_begin.digest();
  ASSIGN_OR_RETURN(const std::vector<std::filesystem::path> sources,
                   store_.FindImagesByDigest(owner_id_, digest));
  is_linked_ = !sources.empty() && image::ReadImageDigest(path) != digest &&
               std::ranges::any_of(sources, [&](const std::filesystem::path& source) {
                 return image::IsCompleteImageFile(source, digest) && LinkFile(source, path);
               });
  return path;
}

absl::Status JobEventLogWriter::OnImageComplete(const proto::ImageBegin& image_begin,
                                                const std::filesystem::path& path, bool is_reused) {
  proto::JobEvent event;
  *event.mutable_image_begin() = image_begin;
  std::error_code error;
  const uint64_t file_bytes = std::filesystem::file_size(path, error);
  if (error) {
    return absl::ErrnoToStatus(error.value(), fmt::format("cannot read {}", path.string()));
  }
  auto& images = unlogged_images_[image_begin.frame_index()];
  images[image_begin.call_index()] =
      CompleteImage{std::move(event), file_bytes, !is_reused || is_linked_};
  for (; !images.empty() && images.begin()->second; images.erase(images.begin())) {
    const CompleteImage& image = *images.begin()->second;
    RETURN_IF_ERROR(store_.AppendLogEntry(job_id_, image.begin_event, image.file_bytes));
    on_logged_(image.begin_event, image.is_new_file ? image.file_bytes : 0);
  }
  return absl::OkStatus();
}

absl::Status JobEventLogWriter::OnFrameEnd(const proto::FrameEnd& frame_end) {
  unlogged_images_.erase(frame_end.frame_index());
  // Another renderer revision may have made more `render` calls. A failed frame keeps its old
  // images.
  if (frame_end.status_code() == 0) {
    RETURN_IF_ERROR(store_.RemoveOutdatedImages(job_id_, frame_end.frame_index()));
  }
  proto::JobEvent event;
  *event.mutable_frame_end() = frame_end;
  RETURN_IF_ERROR(store_.AppendLogEntry(job_id_, event));
  on_logged_(event, 0);
  return absl::OkStatus();
}

}  // namespace tessera::store
