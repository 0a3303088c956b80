// Writes a stored job's events to the job store. log_replayer.h reads them back. An image is
// skipped if the job's owner has a stored image with the same digest, which is then hard-linked.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "coordinator/output/image_file_sink.h"
#include "coordinator/store/job_store.h"

namespace tessera::store {

class JobEventLogWriter : private output::ImageFileSink::Delegate {
 public:
  // Called for each image and FrameEnd after it is logged. `file_bytes` is 0 for a file that
  // was already in the job's directory.
  using LoggedCallback = std::function<void(const proto::JobEvent&, uint64_t file_bytes)>;

  JobEventLogWriter(JobStore& store, uint32_t job_id, job::UserId owner_id,
                    LoggedCallback on_logged)
      : store_(store),
        job_id_(job_id),
        owner_id_(owner_id),
        on_logged_(std::move(on_logged)),
        file_sink_(*this) {}

  job::EventAction HandleEvent(const proto::JobEvent& event);
  const output::ImageFileSink& file_sink() const { return file_sink_; }
  // The error that made HandleEvent return kStop.
  const absl::Status& status() const { return file_sink_.status(); }

 private:
  struct CompleteImage {
    proto::JobEvent begin_event;
    uint64_t file_bytes;
    bool is_new_file;
  };

  absl::StatusOr<std::filesystem::path> ResolveOutputPath(
      const proto::ImageBegin& image_begin) override;
  bool CanReuseExistingFiles() const override { return true; }
  absl::Status OnImageComplete(const proto::ImageBegin& image_begin,
                               const std::filesystem::path& path, bool is_reused) override;
  absl::Status OnFrameEnd(const proto::FrameEnd& frame_end) override;

  JobStore& store_;
  const uint32_t job_id_;
  const job::UserId owner_id_;
  const LoggedCallback on_logged_;
  output::ImageFileSink file_sink_;
  // Whether the image that began last was linked from another file.
  bool is_linked_ = false;
  // Images that have begun and are not yet logged, by frame index and call index; empty until
  // complete. A reused image waits here for earlier calls, so that the log has each frame's images
  // in call order, and the last of several with one name wins on the client.
  std::map<uint32_t, std::map<uint32_t, std::optional<CompleteImage>>> unlogged_images_;
};

}  // namespace tessera::store
