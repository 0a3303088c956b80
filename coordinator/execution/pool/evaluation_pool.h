// Compiles and evaluates the programs of all jobs on a bounded number of threads. Thread-safe.
//
// A task that runs for long may use much memory, and may never finish, so it needs one of a fixed
// number of slots. Any task may run without a slot for a short time, on a spare thread; if it then
// gets no slot, it is interrupted and queued for one. So slow jobs cannot delay fast ones. Tasks
// start in the order of JobPolicy, with the time of evaluation as the measure of a share. A slow
// task yields to any slow task that outranks it, even if slots are free, since interpreters that
// use much memory run one at a time.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

#include "common/base/stopwatch.h"
#include "coordinator/schedule/job_policy.h"

namespace tessera::execution {

class EvaluationPool {
 public:
  // Returns false if it stopped early because of its stop token, and must run again.
  using Task = std::function<bool(const std::stop_token&)>;

  // Runs the tasks of one job, one at a time.
  class Client {
   public:
    explicit Client(EvaluationPool& pool);
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;
    ~Client();

    // The tasks of a paused job are interrupted, and do not start.
    void SetPolicy(const schedule::JobPolicy& policy);
    // At most one task may be waiting to start.
    void SubmitTask(Task task);
    // Discards the waiting task, and interrupts the running one for good. Returns whether no task
    // is running.
    bool CancelTasks();
    // Calls CancelTasks, and waits until no task is running.
    void Join();
    // Interrupts the tasks of any client that must yield. Each job calls this several times a
    // second, so the pool needs no timer. Returns whether this client's task is running.
    bool EnforceTimeSlices();

   private:
    friend class EvaluationPool;

    bool is_slow() const;

    // The pool's mutex guards the other members.
    EvaluationPool& pool_;
    schedule::JobPolicy policy_;
    Task waiting_task_;
    bool is_running_ = false;
    bool is_cancelled_ = false;
    bool has_slot_ = false;
    Stopwatch since_start_;
    std::stop_source stop_source_{std::nostopstate};
    // A decaying maximum of the durations of the latest tasks.
    double recent_seconds_ = 0;
    double total_seconds_ = 0;
  };

  // Threads start when there are tasks for them.
  explicit EvaluationPool(int slot_count) : slot_count_(slot_count) {}
  // All clients must have been destroyed.
  ~EvaluationPool();

 private:
  int CountFreeSlots() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  bool IsOutrankedBySlowTask(const Client& client) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // Returns the client whose task should start next, or null.
  Client* ChooseClient() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  void StartThreadIfNeeded() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void InterruptTasks() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RunThread();
  void RunTask(Client& client) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int slot_count_;
  mutable absl::Mutex mutex_;
  std::vector<Client*> clients_ ABSL_GUARDED_BY(mutex_);
  // The evaluation time that each share has consumed.
  absl::flat_hash_map<schedule::JobPolicy::ShareKey, double> share_seconds_ ABSL_GUARDED_BY(mutex_);
  int running_task_count_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tessera::execution
