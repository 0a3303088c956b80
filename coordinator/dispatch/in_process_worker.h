// The worker of local mode. It runs in this process, with no serialization and no socket.
#pragma once

#include <cstdint>
#include <memory>

#include "common/rpc/worker_options.h"
#include "coordinator/dispatch/dispatcher.h"
#include "worker/runtime/worker.h"

namespace tessera::dispatch {

class InProcessWorker : private WorkerConnection {
 public:
  // The worker is registered with `dispatcher` until it is destroyed. `dispatcher` must have no
  // images yet.
  static absl::StatusOr<std::unique_ptr<InProcessWorker>> Create(Dispatcher& dispatcher,
                                                                 const rpc::WorkerOptions& options);
  ~InProcessWorker() override;

 private:
  explicit InProcessWorker(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  void SendScene(std::shared_ptr<const job::HashedScene> scene) override;
  void EvictScene(const std::string& digest) override { worker_->EvictScene(digest); }
  void SendBatch(proto::Batch batch) override { worker_->SubmitBatch(batch); }
  void CancelBatch(uint64_t batch_id) override { worker_->CancelBatch(batch_id); }
  // The dispatcher pings only when there is another worker or job, and local mode has neither.
  void SendPing() override {}

  Dispatcher& dispatcher_;
  schedule::WorkerId worker_id_ = 0;
  std::unique_ptr<runtime::Worker> worker_;
};

}  // namespace tessera::dispatch
