// Workers that run in the test process and use the real connection to the coordinator, with
// behavior that the test controls. Each disconnects gracefully when it is destroyed.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "common/image/pixel_layout.h"
#include "proto/credentials.pb.h"
#include "proto/worker.pb.h"

namespace tessera::test {

// A worker whose results come from a function instead of the renderer.
class FakeWorker {
 public:
  // Called for one batch at a time. It may block, or return nullopt to send no result.
  using BatchHandler = std::function<std::optional<proto::BatchResult>(const proto::Batch&,
                                                                       const image::PixelLayout&)>;

  FakeWorker(const proto::JoinFile& join_file, const std::string& name,
             const BatchHandler& handle_batch);

 private:
  std::jthread thread_;
};

// A worker that renders some batches with the real renderer and holds the rest, sending no result
// for them. This stops a job at a known point, however fast the renderer is.
class HoldingWorker {
 public:
  // Receives the index of a batch in order of arrival, and the width of its image in pixels.
  using HoldPredicate = std::function<bool(int batch_index, int image_width)>;

  HoldingWorker(const proto::JoinFile& join_file, const std::string& name,
                const HoldPredicate& should_hold);

 private:
  int batch_count_ = 0;
  std::jthread thread_;
};

image::Rect GetBatchRect(const proto::Batch& batch);

}  // namespace tessera::test
