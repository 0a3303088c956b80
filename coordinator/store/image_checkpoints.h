// Saves the accepted batches of a stored job's unfinished images, so that the job's next run does
// not render them again. Not thread-safe.
//
// An image's checkpoint is a file of checksummed records in the job's directory. It is only a
// cache: if it is corrupt, cannot be written, or has another digest or version, the pixels are
// rendered.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "common/image/rect.h"
#include "proto/job.pb.h"
#include "proto/worker.pb.h"

namespace tessera::store {

class ImageCheckpoints {
 public:
  using BatchVisitor = absl::FunctionRef<void(const image::Rect&, proto::BatchResult&)>;

  explicit ImageCheckpoints(const std::filesystem::path& job_directory)
      : directory_(job_directory / "checkpoints") {}

  // Calls `visit` for each batch that an earlier run saved. The image is then known by its
  // `image_id`.
  void OpenImage(const proto::ImageBegin& image, BatchVisitor visit);
  // The batch may be buffered until Flush, so a quick image causes no I/O.
  void AddBatch(uint64_t image_id, const image::Rect& rect, const proto::BatchResult& result);
  // Deletes the checkpoint of an image that is complete or has failed.
  void RemoveImage(uint64_t image_id);

  // After this, the batches so far survive the end of the process.
  void Flush();
  // Returns the size of all of the job's checkpoint files.
  uint64_t CountDiskBytes() const;
  // Deletes all of the job's checkpoint files. No image may be open.
  void RemoveFiles() const;

 private:
  struct Checkpoint {
    std::filesystem::path path;
    // The records that are not yet in the file.
    std::string buffer;
    bool has_batches = false;  // in `buffer`
    bool has_file = false;
    bool has_write_error = false;
  };

  static void WriteBuffer(Checkpoint& checkpoint);

  const std::filesystem::path directory_;
  std::map<uint64_t, Checkpoint> checkpoints_;
};

}  // namespace tessera::store
