// The interface through which a running job reports its pixels and its active frames.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "coordinator/job/render_request.h"
#include "proto/worker.pb.h"

namespace tessera::job {

// All methods are called on the job's thread, so a slow one delays the job.
class JobObserver {
 public:
  // An image that is being rendered. `request` is valid only during the call.
  struct ActiveImage {
    uint64_t image_id;
    uint32_t frame_index;
    const RenderRequest& request;
    // The number of rows, from the top, that have been emitted as file data.
    int written_rows;
  };

  virtual ~JobObserver() = default;

  // Polled several times a second. UpdateActiveImages follows if it returns true.
  virtual bool IsWatched() = 0;
  // `active_frames` has the index of each unfinished frame that has rendered pixels. `oldest` is
  // the first image that still needs pixels, if there is one.
  virtual void UpdateActiveImages(std::vector<uint32_t> active_frames,
                                  const std::optional<ActiveImage>& oldest) = 0;
  // `result` has the validated strips of `rect`.
  virtual void AddBatchResult(const ActiveImage& active_image, bool is_first_batch,
                              const image::Rect& rect, const proto::BatchResult& result) = 0;
  // The image is complete or discarded, and gets no more results.
  virtual void RemoveImage(uint64_t image_id) = 0;
};

}  // namespace tessera::job
