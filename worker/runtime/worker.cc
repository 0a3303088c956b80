#include "worker/runtime/worker.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/synchronization/mutex.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include "common/base/stopwatch.h"
#include "common/base/version.h"
#include "common/system/resources/available_memory.h"
#include "common/system/resources/cpu_count.h"
#include "worker/runtime/batch_renderer.h"

namespace tessera::runtime {
namespace {

class ThreadPoolWorker : public Worker {
 public:
  ThreadPoolWorker(int thread_count, const device::SimdIsa& isa, bool compress_strips,
                   ResultCallback on_result)
      : thread_count_(thread_count),
        isa_(isa),
        on_result_(std::move(on_result)),
        // The limit includes the calling thread, which does not render.
        parallelism_limit_(tbb::global_control::max_allowed_parallelism, thread_count + 1),
        arena_(thread_count, 0),
        renderer_(isa, compress_strips) {}

  ~ThreadPoolWorker() override {
    for (const auto& [digest, scene] : scenes_) StopTasks(scene.get());
    const absl::MutexLock lock(&mutex_, absl::Condition(this, &ThreadPoolWorker::IsIdle));
  }

  proto::Hello MakeHello() const override {
    proto::Hello hello;
    hello.set_version(GetHandshakeVersion());
    hello.set_thread_count(thread_count_);
    hello.set_simd_isa(std::string(isa_.name));
    return hello;
  }

  void AddScene(const std::string& digest, std::shared_ptr<const scene::Scene> scene) override {
    scenes_.try_emplace(digest, std::make_shared<CachedScene>(std::move(scene)));
  }

  void EvictScene(const std::string& digest) override {
    if (const auto evicted = scenes_.extract(digest)) StopTasks(evicted.mapped().get());
  }

  void SubmitViewBatch(const proto::Batch& batch,
                       const std::optional<DraftView>& draft_view) override {
    const auto entry = scenes_.find(batch.scene_digest());
    const std::shared_ptr<CachedScene> scene = entry == scenes_.end() ? nullptr : entry->second;
    auto* const task =
        new Task{batch, draft_view, scene, scene == nullptr ? std::nullopt : ReserveMemory(*scene)};
    const absl::MutexLock lock(&mutex_);
    unfinished_tasks_.insert(task);
    ++in_flight_count_;
    ScheduleTask(task);
  }

  void CancelBatch(uint64_t batch_id) override {
    const absl::MutexLock lock(&mutex_);
    for (Task* const task : unfinished_tasks_) {
      if (task->batch.id() != batch_id) continue;
      task->is_cancelled = true;
      task->stop_source.request_stop();
    }
  }

 private:
  struct Task {
    proto::Batch batch;
    std::optional<DraftView> draft_view;
    std::shared_ptr<CachedScene> scene;
    std::optional<proto::OutOfMemory> out_of_memory;
    std::stop_source stop_source;
    bool is_cancelled = false;
  };

  // The first task of a scene compiles it. The others are not enqueued until then, so that their
  // threads are free to work on the compilation.
  void ScheduleTask(Task* task) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const bool prepares_scene =
        task->scene != nullptr && !task->scene->is_compiled && !task->out_of_memory;
    if (prepares_scene) {
      const auto [entry, is_new] = waiting_tasks_.try_emplace(task->scene.get());
      if (!is_new) return entry->second.push_back(task);
    }
    // oneTBB may destroy the lambda as late as process exit, so it must own nothing. A task_group
    // is unsuitable: it would catch an exception, and then skip all later batches silently.
    arena_.enqueue([this, task, prepares_scene] {
      const double prepare_seconds = prepares_scene ? PrepareScene(*task) : 0;
      if (prepares_scene) ScheduleWaitingTasks(*task->scene);
      RunTask(*std::unique_ptr<Task>(task), prepare_seconds);
      const absl::MutexLock lock(&mutex_);
      --in_flight_count_;
    });
  }

  // Returns the seconds that it took. If `task` is stopped meanwhile, the next one starts over.
  double PrepareScene(const Task& task) {
    const Stopwatch stopwatch;
    if (!task.stop_source.stop_requested())
      renderer_.PrepareScene(task.stop_source.get_token(), *task.scene);
    return stopwatch.elapsed_seconds();
  }

  void ScheduleWaitingTasks(CachedScene& scene) {
    const absl::MutexLock lock(&mutex_);
    const auto waiting = waiting_tasks_.extract(&scene);
    for (Task* const task : waiting.mapped()) ScheduleTask(task);
  }

  void RunTask(Task& task, double prepare_seconds) {
    proto::BatchResult result;
    if (task.out_of_memory) {
      *result.mutable_out_of_memory() = *task.out_of_memory;
    } else if (!task.stop_source.stop_requested()) {
      result = renderer_.RenderBatch(task.batch, task.scene.get(), task.draft_view,
                                     task.stop_source.get_token());
      result.mutable_counters()->set_prepare_seconds(prepare_seconds);
    }
    result.set_id(task.batch.id());
    {
      const absl::MutexLock lock(&mutex_);
      unfinished_tasks_.erase(&task);
    }
    if (task.is_cancelled) {
      on_result_(MakeCancelledResult(task.batch.id()));
    } else if (!task.stop_source.stop_requested()) {
      on_result_(std::move(result));
    }
  }

  void StopTasks(const CachedScene* scene) {
    const absl::MutexLock lock(&mutex_);
    for (Task* const task : unfinished_tasks_) {
      if (task->scene.get() == scene) task->stop_source.request_stop();
    }
  }

  // Reserves the estimated memory for compiling `scene`, or returns the shortfall. A short GML
  // program can require gigabytes, so the check precedes any allocation.
  std::optional<proto::OutOfMemory> ReserveMemory(CachedScene& scene) {
    constexpr uint64_t kMaxUncheckedBytes = 32 << 20;
    const uint64_t required_bytes = scene.EstimateMaxCompiledBytes();
    if (!scene.is_memory_reserved && required_bytes > kMaxUncheckedBytes) {
      uint64_t allocated_bytes = 0;              // By scenes that are compiled.
      uint64_t reserved_bytes = required_bytes;  // For scenes that are not compiled yet.
      for (const auto& [digest, other] : scenes_) {
        if (!other->is_memory_reserved) continue;
        (other->is_compiled ? allocated_bytes : reserved_bytes) +=
            other->EstimateMaxCompiledBytes();
      }
      if (const uint64_t available_bytes = sys::GetAvailableMemoryBytes();
          reserved_bytes > available_bytes) {
        proto::OutOfMemory out_of_memory;
        out_of_memory.set_required_bytes(required_bytes);
        out_of_memory.set_usable_bytes(available_bytes + allocated_bytes);
        return out_of_memory;
      }
    }
    scene.is_memory_reserved = true;
    return std::nullopt;
  }

  bool IsIdle() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return in_flight_count_ == 0; }

  const int thread_count_;
  const device::SimdIsa isa_;
  const ResultCallback on_result_;
  const tbb::global_control parallelism_limit_;
  tbb::task_arena arena_;
  BatchRenderer renderer_;
  absl::flat_hash_map<std::string, std::shared_ptr<CachedScene>> scenes_;
  absl::Mutex mutex_;
  absl::flat_hash_set<Task*> unfinished_tasks_ ABSL_GUARDED_BY(mutex_);
  // Has an entry for each scene that a task is compiling.
  absl::flat_hash_map<const CachedScene*, std::vector<Task*>> waiting_tasks_
      ABSL_GUARDED_BY(mutex_);
  // Also counts the finished tasks whose ResultCallback has not returned.
  int in_flight_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Worker>> Worker::Create(const rpc::WorkerOptions& options,
                                                       ResultCallback on_result) {
  ASSIGN_OR_RETURN(const device::SimdIsa isa, device::SelectIsa(options.simd_isa));
  return std::make_unique<ThreadPoolWorker>(
      options.thread_count > 0 ? options.thread_count : sys::CountUsableCores(), isa,
      options.compress_strips, std::move(on_result));
}

}  // namespace tessera::runtime
