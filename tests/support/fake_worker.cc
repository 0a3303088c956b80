#include "tests/support/fake_worker.h"

#include <spdlog/spdlog.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "common/base/blocking_queue.h"
#include "common/base/version.h"
#include "worker/runtime/coordinator_client.h"

namespace tessera::test {
namespace {

using ResultCallback = runtime::Worker::ResultCallback;

// Passes each batch to a BatchHandler on a separate thread.
class ScriptedWorker : public runtime::Worker {
 public:
  ScriptedWorker(const FakeWorker::BatchHandler& handle_batch, const ResultCallback& on_result)
      : on_result_(on_result), thread_([this, handle_batch, on_result] {
          while (const std::optional<Task> task = tasks_.Pop()) {
            const std::shared_ptr<const scene::Scene> scene = task->scene.lock();
            if (scene == nullptr) continue;
            const image::PixelLayout layout(static_cast<int>(scene->options.width),
                                            static_cast<int>(scene->options.height),
                                            task->batch.settings());
            if (auto result = handle_batch(task->batch, layout)) on_result(*std::move(result));
          }
        }) {}
  ~ScriptedWorker() override { tasks_.Close(); }

  proto::Hello MakeHello() const override {
    proto::Hello hello;
    hello.set_version(GetHandshakeVersion());
    hello.set_thread_count(1);
    return hello;
  }
  void AddScene(const std::string& digest, std::shared_ptr<const scene::Scene> scene) override {
    scenes_[digest] = std::move(scene);
  }
  void EvictScene(const std::string& digest) override { scenes_.erase(digest); }
  void SubmitViewBatch(const proto::Batch& batch,
                       const std::optional<runtime::DraftView>& /*draft_view*/) override {
    tasks_.Push({batch, scenes_.at(batch.scene_digest())});
  }
  // The BatchHandler may still send a result, as if it had been in transit.
  void CancelBatch(uint64_t batch_id) override {
    on_result_(runtime::MakeCancelledResult(batch_id));
  }

 private:
  struct Task {
    proto::Batch batch;
    std::weak_ptr<const scene::Scene> scene;  // Expires when the scene is evicted.
  };

  std::map<std::string, std::shared_ptr<const scene::Scene>> scenes_;
  const ResultCallback on_result_;
  BlockingQueue<Task> tasks_;
  std::jthread thread_;
};

// Forwards every call to a real worker, except for the batches that `should_hold` selects.
class FilteringWorker : public runtime::Worker {
 public:
  FilteringWorker(std::function<bool(int image_width)> should_hold, const ResultCallback& on_result)
      : should_hold_(std::move(should_hold)),
        on_result_(on_result),
        worker_(Create({.thread_count = 1, .compress_strips = true}, on_result).value()) {}

  proto::Hello MakeHello() const override { return worker_->MakeHello(); }
  void AddScene(const std::string& digest, std::shared_ptr<const scene::Scene> scene) override {
    image_widths_[digest] = static_cast<int>(scene->options.width);
    worker_->AddScene(digest, std::move(scene));
  }
  void EvictScene(const std::string& digest) override { worker_->EvictScene(digest); }
  void SubmitViewBatch(const proto::Batch& batch,
                       const std::optional<runtime::DraftView>& /*draft_view*/) override {
    if (!should_hold_(image_widths_.at(batch.scene_digest()))) return worker_->SubmitBatch(batch);
    held_batch_ids_.insert(batch.id());
  }
  void CancelBatch(uint64_t batch_id) override {
    if (held_batch_ids_.erase(batch_id) == 0) return worker_->CancelBatch(batch_id);
    on_result_(runtime::MakeCancelledResult(batch_id));
  }

 private:
  std::function<bool(int image_width)> should_hold_;
  const ResultCallback on_result_;
  std::set<uint64_t> held_batch_ids_;
  std::unique_ptr<runtime::Worker> worker_;
  std::map<std::string, int> image_widths_;  // Keyed by scene digest.
};

std::jthread StartWorkerThread(const proto::JoinFile& join_file, const std::string& name,
                               const runtime::WorkerFactory& create_worker) {
  spdlog::set_level(spdlog::level::err);
  return std::jthread([=](const std::stop_token& stop_token) {
    runtime::AssetCache asset_cache;
    TESSERA_CHECK(
        runtime::RunWorkerLoop(join_file, name, create_worker, asset_cache, stop_token).ok());
  });
}

}  // namespace

FakeWorker::FakeWorker(const proto::JoinFile& join_file, const std::string& name,
                       const BatchHandler& handle_batch)
    : thread_(StartWorkerThread(join_file, name, [handle_batch](const ResultCallback& on_result) {
        return std::make_unique<ScriptedWorker>(handle_batch, on_result);
      })) {}

HoldingWorker::HoldingWorker(const proto::JoinFile& join_file, const std::string& name,
                             const HoldPredicate& should_hold) {
  const auto should_hold_next = [this, should_hold](int image_width) {
    return should_hold(batch_count_++, image_width);
  };
  thread_ = StartWorkerThread(join_file, name, [should_hold_next](const ResultCallback& on_result) {
    return std::make_unique<FilteringWorker>(should_hold_next, on_result);
  });
}

image::Rect GetBatchRect(const proto::Batch& batch) {
  return {static_cast<int>(batch.x()), static_cast<int>(batch.y()), static_cast<int>(batch.width()),
          static_cast<int>(batch.height())};
}

}  // namespace tessera::test
