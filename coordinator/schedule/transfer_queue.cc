#include "coordinator/schedule/transfer_queue.h"

#include <algorithm>
#include <iterator>

namespace tessera::schedule {
namespace {

// A small download does not wait for large ones.
constexpr size_t kUnqueuedBytes = size_t{2} << 20;
constexpr double kWindowSeconds = 0.25;
// Probing must be able to undo a decrement before the next one.
constexpr double kMinDecrementIntervalSeconds = 8 * kWindowSeconds;
// A transfer that has been writing one chunk for this long does not count as a sender.
constexpr double kStallSeconds = 0.5;

}  // namespace

TransferQueue::TransferId TransferQueue::AddTransfer(double now) {
  transfers_.emplace(++last_id_, Transfer{now});
  return last_id_;
}

void TransferQueue::RemoveTransfer(TransferId id) {
  transfers_.erase(id);
  // It may have been a slow one, which needed others beside it.
  if (transfers_.empty() || window_start_time_ >= next_decrement_time_) {
    sender_limit_ = transfers_.empty() ? 1 : std::max(sender_limit_ - 1, 1);
    next_decrement_time_ = window_start_time_ + kMinDecrementIntervalSeconds;
  }
}

bool TransferQueue::TrySend(TransferId id, size_t byte_count, double now) {
  if (now >= window_start_time_ + kWindowSeconds) UpdateLimit(now);
  const auto entry = transfers_.find(id);
  Transfer& transfer = entry->second;
  transfer.last_request_time = now;
  const auto older_sender_count = std::count_if(transfers_.begin(), entry, [&](const auto& older) {
    return now < older.second.last_request_time + kStallSeconds;
  });
  if (transfer.sent_byte_count >= kUnqueuedBytes &&
      older_sender_count >= sender_limit_ + (is_probing_ ? 1 : 0)) {
    return false;
  }
  transfer.sent_byte_count += byte_count;
  window_byte_count_ += byte_count;
  return true;
}

void TransferQueue::UpdateLimit(double now) {
  const double bytes_per_second = window_byte_count_ / (now - window_start_time_);
  // The additional sender stays if it has added half as much as an average one.
  if (is_probing_ && bytes_per_second > previous_bytes_per_second_ * (1 + 0.5 / sender_limit_)) {
    ++sender_limit_;
  } else {
    is_probing_ = !is_probing_;
  }
  is_probing_ &= std::ssize(transfers_) > sender_limit_;
  previous_bytes_per_second_ = bytes_per_second;
  window_start_time_ = now;
  window_byte_count_ = 0;
}

}  // namespace tessera::schedule
