#include "coordinator/execution/pool/evaluation_pool.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace tessera::execution {
namespace {

// The time for which a task may run without a slot.
constexpr double kTimeSliceSeconds = 0.25;
constexpr int kSpareThreadCount = 2;
// The half-life of consumed time, in seconds of evaluation by anyone. It limits the credit of a
// share that has been idle.
constexpr double kShareHalfLifeSeconds = 60;

}  // namespace

EvaluationPool::Client::Client(EvaluationPool& pool) : pool_(pool) {
  const absl::MutexLock lock(&pool_.mutex_);
  pool_.clients_.push_back(this);
  pool_.share_seconds_.try_emplace(policy_.share_key());
}

EvaluationPool::Client::~Client() {
  Join();
  const absl::MutexLock lock(&pool_.mutex_);
  std::erase(pool_.clients_, this);
}

void EvaluationPool::Client::SetPolicy(const schedule::JobPolicy& policy) {
  const absl::MutexLock lock(&pool_.mutex_);
  policy_ = policy;
  pool_.share_seconds_.try_emplace(policy.share_key());
  pool_.InterruptTasks();
}

void EvaluationPool::Client::SubmitTask(Task task) {
  const absl::MutexLock lock(&pool_.mutex_);
  waiting_task_ = std::move(task);
  pool_.InterruptTasks();
}

bool EvaluationPool::Client::CancelTasks() {
  const absl::MutexLock lock(&pool_.mutex_);
  waiting_task_ = nullptr;
  is_cancelled_ = true;
  if (is_running_) stop_source_.request_stop();
  return !is_running_;
}

void EvaluationPool::Client::Join() {
  if (CancelTasks()) return;
  const auto is_idle = [this] { return !is_running_; };
  const absl::MutexLock lock(&pool_.mutex_, absl::Condition(&is_idle));
}

bool EvaluationPool::Client::EnforceTimeSlices() {
  const absl::MutexLock lock(&pool_.mutex_);
  pool_.InterruptTasks();
  return is_running_;
}

bool EvaluationPool::Client::is_slow() const { return recent_seconds_ >= kTimeSliceSeconds; }

EvaluationPool::~EvaluationPool() {
  const absl::MutexLock lock(&mutex_);
  is_closed_ = true;
}

int EvaluationPool::CountFreeSlots() const {
  return slot_count_ - static_cast<int>(std::ranges::count(clients_, true, &Client::has_slot_));
}

bool EvaluationPool::IsOutrankedBySlowTask(const Client& client) const {
  return std::ranges::any_of(clients_, [&](const Client* other) {
    return (other->has_slot_ || (other->waiting_task_ != nullptr && other->is_slow())) &&
           !other->policy_.is_paused && other->policy_.Outranks(client.policy_);
  });
}

EvaluationPool::Client* EvaluationPool::ChooseClient() const {
  const auto get_rank = [&](const Client& client) ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    const schedule::JobPolicy& policy = client.policy_;
    return std::tuple(policy.global_priority, -share_seconds_.at(policy.share_key()),
                      policy.user_id, policy.priority, -client.total_seconds_);
  };
  const bool has_free_slot = CountFreeSlots() > 0;
  Client* best = nullptr;
  for (Client* const client : clients_) {
    if (client->waiting_task_ != nullptr && !client->is_running_ && !client->policy_.is_paused &&
        (!client->is_slow() || (has_free_slot && !IsOutrankedBySlowTask(*client))) &&
        (best == nullptr || get_rank(*client) > get_rank(*best))) {
      best = client;
    }
  }
  return best;
}

void EvaluationPool::StartThreadIfNeeded() {
  if (running_task_count_ == std::ssize(threads_) &&
      running_task_count_ < slot_count_ + kSpareThreadCount && ChooseClient() != nullptr) {
    threads_.emplace_back([this] { RunThread(); });
  }
}

void EvaluationPool::InterruptTasks() {
  for (Client* const client : clients_) {
    if (!client->is_running_ || client->stop_source_.stop_requested()) continue;
    const bool needs_slot =
        client->has_slot_ || client->since_start_.elapsed_seconds() >= kTimeSliceSeconds;
    if (needs_slot && CountFreeSlots() > 0) client->has_slot_ = true;
    if (client->policy_.is_paused ||
        (needs_slot && (!client->has_slot_ || IsOutrankedBySlowTask(*client)))) {
      client->stop_source_.request_stop();
    }
  }
  StartThreadIfNeeded();
}

void EvaluationPool::RunThread() {
  const auto has_task_or_is_closed = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return is_closed_ || ChooseClient() != nullptr;
  };
  const absl::MutexLock lock(&mutex_);
  while (true) {
    mutex_.Await(absl::Condition(&has_task_or_is_closed));
    if (is_closed_) return;
    RunTask(*ChooseClient());
  }
}

void EvaluationPool::RunTask(Client& client) {
  Task task = std::exchange(client.waiting_task_, nullptr);
  client.is_running_ = true;
  client.is_cancelled_ = false;
  client.has_slot_ = client.is_slow();
  client.since_start_ = {};
  client.stop_source_ = {};
  const std::stop_token stop_token = client.stop_source_.get_token();
  ++running_task_count_;
  StartThreadIfNeeded();

  mutex_.Unlock();
  const bool is_complete = task(stop_token);
  mutex_.Lock();

  --running_task_count_;
  client.is_running_ = client.has_slot_ = false;
  const double seconds = client.since_start_.elapsed_seconds();
  client.recent_seconds_ = std::max(seconds, client.recent_seconds_ * (is_complete ? 0.5 : 1));
  const double decay = std::exp2(-seconds / kShareHalfLifeSeconds);
  for (auto& [key, share_seconds] : share_seconds_) share_seconds *= decay;
  for (Client* const other : clients_) other->total_seconds_ *= decay;
  client.total_seconds_ += seconds;
  share_seconds_.at(client.policy_.share_key()) += seconds;
  if (!is_complete && !client.is_cancelled_) client.waiting_task_ = std::move(task);
}

}  // namespace tessera::execution
