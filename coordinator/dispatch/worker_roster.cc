#include "coordinator/dispatch/worker_roster.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "common/system/atomic_file.h"
#include "common/system/file_io.h"

namespace tessera::dispatch {
namespace {

constexpr size_t kMaxDisconnectionCount = 10'000;
constexpr size_t kMaxFileBytes = size_t{16} << 20;

}  // namespace

// The file has one name on each line. The dispatcher has escaped any control characters.
absl::Status WorkerRoster::LoadDrainedNames(const std::filesystem::path& state_directory) {
  drained_names_path_ = state_directory / "drained_workers.txt";
  const absl::StatusOr<std::string> contents = sys::ReadFile(drained_names_path_, kMaxFileBytes);
  if (absl::IsNotFound(contents.status())) return absl::OkStatus();
  RETURN_IF_ERROR(contents.status());
  for (const auto name : absl::StrSplit(*contents, absl::ByAnyChar("\r\n"), absl::SkipEmpty())) {
    drained_names_.emplace(name);
  }
  return absl::OkStatus();
}

absl::Status WorkerRoster::SetDrained(const std::string& name, bool is_drained) {
  std::set<std::string> names = drained_names_;
  if (is_drained) {
    names.insert(name);
  } else {
    names.erase(name);
  }
  if (!drained_names_path_.empty()) {
    std::string contents;
    for (const std::string& drained_name : names) contents += drained_name + "\n";
    RETURN_IF_ERROR(sys::AtomicFile::WriteContents(drained_names_path_, contents, 0600));
  }
  drained_names_ = std::move(names);
  return absl::OkStatus();
}

void WorkerRoster::RecordDisconnection(proto::WorkerList::Worker worker, double now_seconds) {
  const std::string name = worker.name();
  disconnections_.insert_or_assign(name, Disconnection{std::move(worker), now_seconds});
  if (disconnections_.size() > kMaxDisconnectionCount) {
    disconnections_.erase(std::ranges::min_element(
        disconnections_, {}, [](const auto& entry) { return entry.second.time_seconds; }));
  }
}

void WorkerRoster::AppendOfflineWorkers(double now_seconds, proto::WorkerList& list) const {
  std::map<std::string, proto::WorkerList::Worker> offline_workers;
  for (const std::string& name : drained_names_) offline_workers[name].set_name(name);
  for (const auto& [name, disconnection] : disconnections_) {
    const double offline_seconds = now_seconds - disconnection.time_seconds;
    if (offline_seconds > kRetentionSeconds && !IsDrained(name)) continue;
    (offline_workers[name] = disconnection.worker).set_seconds_since_heartbeat(offline_seconds);
  }
  for (const proto::WorkerList::Worker& worker : list.workers()) {
    offline_workers.erase(worker.name());
  }
  for (auto& [name, worker] : offline_workers) {
    worker.set_state("offline");
    worker.set_drained(IsDrained(name));
    *list.add_workers() = std::move(worker);
  }
}

}  // namespace tessera::dispatch
