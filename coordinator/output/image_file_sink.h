// Writes the images in a job's events to files: in a client's output directory, or in the job
// store.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>

#include "common/system/atomic_file.h"
#include "coordinator/job/events.h"

namespace tessera::output {

class ImageFileSink {
 public:
  // Chooses the path of each image, and is notified of completions. An error from any method fails
  // the sink.
  class Delegate {
   public:
    virtual ~Delegate() = default;

    virtual absl::StatusOr<std::filesystem::path> ResolveOutputPath(
        const proto::ImageBegin& image) = 0;
    // Returns whether an image is skipped if its file is intact and has the expected digest.
    virtual bool CanReuseExistingFiles() const = 0;
    // If false, the image is skipped. Called when it begins, and again before it is renamed.
    virtual bool CanReplaceFile(const proto::ImageBegin& /*image*/,
                                const std::filesystem::path& /*path*/) {
      return true;
    }
    // Called when `file` has all of the job's bytes. Returns the file to commit instead, which may
    // be the same.
    virtual absl::StatusOr<std::unique_ptr<sys::AtomicFile>> ConvertFile(
        const proto::ImageBegin& /*image*/, std::unique_ptr<sys::AtomicFile> file) {
      return file;
    }
    // Called when `file` has all of its bytes, and still has its temporary name.
    virtual absl::Status PrepareCommit(const proto::ImageBegin& /*image*/,
                                       const sys::AtomicFile& /*file*/) {
      return absl::OkStatus();
    }
    // `is_reused` means that `path` already contained the image, and was not written.
    virtual absl::Status OnImageComplete(const proto::ImageBegin& image,
                                         const std::filesystem::path& path, bool is_reused) = 0;
    // Called after the last OnImageComplete for the frame.
    virtual absl::Status OnFrameEnd(const proto::FrameEnd& frame) = 0;
  };

  explicit ImageFileSink(Delegate& delegate) : delegate_(delegate) {}

  // Returns kSkip for an image that need not be sent. After an image fails, the images with lower
  // IDs are still completed, and only then is the result kStop.
  job::EventAction HandleEvent(const proto::JobEvent& event);
  // Removes the temporary files of incomplete images, as after a disconnection.
  void DiscardPendingFiles() { pending_files_.clear(); }

  // Returns the temporary path of the image, or an empty path if it is not being written.
  std::filesystem::path GetPendingFilePath(uint64_t image_id) const {
    return pending_files_.contains(image_id) ? pending_files_.at(image_id).file->temp_path() : "";
  }
  const absl::Status& status() const { return status_; }

 private:
  struct PendingFile {
    proto::ImageBegin image;
    std::unique_ptr<sys::AtomicFile> file;
  };

  absl::StatusOr<job::EventAction> BeginImage(const proto::ImageBegin& image);
  absl::Status CommitImage(PendingFile& pending);
  // If `status` is an error, stores it and discards the images from `image_id` on.
  void RecordStatus(uint64_t image_id, absl::Status status);

  Delegate& delegate_;
  std::map<uint64_t, PendingFile> pending_files_;
  absl::Status status_;
};

}  // namespace tessera::output
