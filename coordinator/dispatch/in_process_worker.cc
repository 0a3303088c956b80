#include "coordinator/dispatch/in_process_worker.h"

namespace tessera::dispatch {

absl::StatusOr<std::unique_ptr<InProcessWorker>> InProcessWorker::Create(
    Dispatcher& dispatcher, const rpc::WorkerOptions& options) {
  std::unique_ptr<InProcessWorker> connection(new InProcessWorker(dispatcher));
  const auto on_result = [&self = *connection](proto::BatchResult result) {
    TESSERA_CHECK(self.dispatcher_.HandleBatchResult(self.worker_id_, std::move(result)).ok());
  };
  ASSIGN_OR_RETURN(connection->worker_, runtime::Worker::Create(options, on_result));
  connection->worker_id_ = dispatcher.AddWorker(connection->worker_->MakeHello(), "", *connection);
  return connection;
}

InProcessWorker::~InProcessWorker() {
  if (worker_ != nullptr) dispatcher_.RemoveWorker(worker_id_, absl::OkStatus());
}

void InProcessWorker::SendScene(std::shared_ptr<const job::HashedScene> scene) {
  worker_->AddScene(scene->digest(), std::shared_ptr<const scene::Scene>(scene, &scene->scene()));
}

}  // namespace tessera::dispatch
