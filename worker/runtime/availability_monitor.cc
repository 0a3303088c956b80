#include "worker/runtime/availability_monitor.h"

#include <unistd.h>

#include <ctime>
#include <fstream>
#include <string>
#include <utility>

namespace tessera::runtime {
namespace {

constexpr double kSampleSeconds = 1;

// Returns the processor time of all other processes since the host started. It omits interrupts,
// which the worker's own network traffic causes.
double ReadOtherCpuSeconds() {
  std::string label;
  double user_ticks = 0;
  double nice_ticks = 0;
  double system_ticks = 0;
  std::ifstream("/proc/stat") >> label >> user_ticks >> nice_ticks >> system_ticks;
  return (user_ticks + nice_ticks + system_ticks) / static_cast<double>(sysconf(_SC_CLK_TCK)) -
         static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

int GetLocalHour() {
  const std::time_t now = std::time(nullptr);
  std::tm local_time = {};
  localtime_r(&now, &local_time);
  return local_time.tm_hour;
}

}  // namespace

void HostLoadFilter::AddSample(double core_count, double seconds) {
  const bool is_busy = core_count >= kBusyCoreCount;
  contradicting_seconds_ = is_busy == is_in_use_ ? 0 : contradicting_seconds_ + seconds;
  if (!is_in_use_ || contradicting_seconds_ >= (is_busy ? kSecondsUntilInUse : kSecondsUntilIdle)) {
    is_in_use_ = is_busy;
    contradicting_seconds_ = 0;
  }
}

AvailabilityMonitor::AvailabilityMonitor(const rpc::WorkerOptions& options)
    : when_idle_(options.when_idle),
      hours_(ParseHourRange(options.hours)),
      other_cpu_seconds_at_sample_(ReadOtherCpuSeconds()) {}

proto::Availability AvailabilityMonitor::PollAvailability() {
  if (when_idle_ && since_sample_.elapsed_seconds() >= kSampleSeconds) {
    const double seconds = std::exchange(since_sample_, {}).elapsed_seconds();
    const double previous = std::exchange(other_cpu_seconds_at_sample_, ReadOtherCpuSeconds());
    load_filter_.AddSample((other_cpu_seconds_at_sample_ - previous) / seconds, seconds);
  }
  if (hours_ && !hours_->Contains(GetLocalHour())) return proto::OFF_HOURS;
  return when_idle_ && load_filter_.is_in_use() ? proto::HOST_IN_USE : proto::AVAILABLE;
}

}  // namespace tessera::runtime
