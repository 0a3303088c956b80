// Renders batches on a thread pool. Local mode uses a Worker directly, and `tessera-worker`
// connects one to a coordinator.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/rpc/worker_options.h"
#include "common/scene/scene.h"
#include "proto/worker.pb.h"

namespace tessera::runtime {

// Another view of a scene, which needs no compilation. Its pixels are rounded differently from
// those of a scene with that camera.
struct DraftView {
  scene::Camera camera;
  scene::RenderOptions options;  // whose depth is ignored
};

// Not thread-safe. No method blocks on rendering.
class Worker {
 public:
  // Called on the pool's threads.
  using ResultCallback = std::function<void(proto::BatchResult)>;

  static absl::StatusOr<std::unique_ptr<Worker>> Create(const rpc::WorkerOptions& options,
                                                        ResultCallback on_result);

  // Cancels the unfinished batches, and waits for any running ResultCallback to return.
  virtual ~Worker() = default;

  // Returns a Hello with the version, thread count and SIMD ISA set.
  virtual proto::Hello MakeHello() const = 0;

  virtual void AddScene(const std::string& digest, std::shared_ptr<const scene::Scene> scene) = 0;
  // Stops the scene's unfinished batches. They produce no result, unless CancelBatch was called.
  virtual void EvictScene(const std::string& digest) = 0;
  void SubmitBatch(const proto::Batch& batch) { SubmitViewBatch(batch, std::nullopt); }
  virtual void SubmitViewBatch(const proto::Batch& batch,
                               const std::optional<DraftView>& draft_view) = 0;
  // Stops the batch, whose result then has only `cancelled` set. Does nothing if it has finished.
  virtual void CancelBatch(uint64_t batch_id) = 0;
};

inline proto::BatchResult MakeCancelledResult(uint64_t batch_id) {
  proto::BatchResult result;
  result.set_id(batch_id);
  result.set_cancelled(true);
  return result;
}

}  // namespace tessera::runtime
