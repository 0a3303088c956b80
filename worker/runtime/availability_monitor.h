// Decides when a worker on someone's desktop takes work: --when-idle and --hours.
#pragma once

#include <optional>

#include "common/base/stopwatch.h"
#include "common/rpc/worker_options.h"
#include "common/text/hour_range.h"
#include "proto/worker.pb.h"

namespace tessera::runtime {

// Applies hysteresis to the processor load of other programs, so that neither a short burst nor a
// short pause changes the result.
class HostLoadFilter {
 public:
  static constexpr double kBusyCoreCount = 1.0 / 3;
  static constexpr double kSecondsUntilInUse = 2;
  static constexpr double kSecondsUntilIdle = 10;

  // Records that other programs used `core_count` cores on average for `seconds`.
  void AddSample(double core_count, double seconds);
  // True until the first sample, which decides without a delay.
  bool is_in_use() const { return is_in_use_.value_or(true); }

 private:
  std::optional<bool> is_in_use_;
  // The duration of the latest consecutive samples that contradict `is_in_use_`.
  double contradicting_seconds_ = 0;
};

// Not thread-safe.
class AvailabilityMonitor {
 public:
  explicit AvailabilityMonitor(const rpc::WorkerOptions& options);

  // Call it several times a second.
  proto::Availability PollAvailability();

 private:
  const bool when_idle_;
  const std::optional<HourRange> hours_;
  HostLoadFilter load_filter_;
  Stopwatch since_sample_;
  double other_cpu_seconds_at_sample_;
};

}  // namespace tessera::runtime
