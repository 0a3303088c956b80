// The state of workers that outlasts their connections: which are drained, and which have recently
// disconnected. Workers are identified by name. Not thread-safe.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "common/base/status.h"
#include "proto/job.pb.h"

namespace tessera::dispatch {

class WorkerRoster {
 public:
  static constexpr double kRetentionSeconds = 24 * 60 * 60;

  // Reads the drained names from `state_directory`, where later changes are then stored.
  absl::Status LoadDrainedNames(const std::filesystem::path& state_directory);
  // Changes nothing if it fails.
  absl::Status SetDrained(const std::string& name, bool is_drained);
  bool IsDrained(const std::string& name) const { return drained_names_.contains(name); }

  // `worker` is the worker's last entry in the list of connected workers.
  void RecordDisconnection(proto::WorkerList::Worker worker, double now_seconds);
  // Appends the workers that `list` lacks and that are drained, or disconnected within
  // kRetentionSeconds of `now_seconds`.
  void AppendOfflineWorkers(double now_seconds, proto::WorkerList& list) const;

 private:
  struct Disconnection {
    proto::WorkerList::Worker worker;
    double time_seconds;
  };

  std::filesystem::path drained_names_path_;  // empty if there is no state directory
  std::set<std::string> drained_names_;
  std::map<std::string, Disconnection> disconnections_;
};

}  // namespace tessera::dispatch
