// Orders the workers' downloads. If all shared the coordinator's link equally, no worker could
// start until the last byte was sent. So only the oldest few send: the fewest that fill the link,
// which is found by trying one more from time to time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace tessera::schedule {

// Times are in seconds, and must not decrease. Not thread-safe.
class TransferQueue {
 public:
  using TransferId = uint64_t;

  // A transfer that may not send must ask again at least this often.
  static constexpr double kPollSeconds = 0.05;

  TransferId AddTransfer(double now);
  void RemoveTransfer(TransferId id);

  // Returns whether the transfer may send `byte_count` bytes now, and if so, counts them as sent.
  bool TrySend(TransferId id, size_t byte_count, double now);

 private:
  struct Transfer {
    double last_request_time;
    size_t sent_byte_count = 0;
  };

  void UpdateLimit(double now);

  std::map<TransferId, Transfer> transfers_;
  TransferId last_id_ = 0;
  int sender_limit_ = 1;
  double next_decrement_time_ = 0;

  // The throughput is measured in windows. In a probing one, one more transfer may send.
  bool is_probing_ = false;
  double window_start_time_ = 0;
  size_t window_byte_count_ = 0;
  double previous_bytes_per_second_ = 0;
};

}  // namespace tessera::schedule
