// Records what this user has launched and not yet stopped. Each record is a separate file in the
// default state directory, so concurrent launchers need no lock. Records contain no secret.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "proto/launch.pb.h"

namespace tessera::launch {

struct LaunchRecord {
  std::filesystem::path path;
  proto::Launch launch;

  bool Exists() const;
  void RemoveRecord() const;
};

std::filesystem::path GetLaunchRegistryDirectory();

// Idempotent: the file name is a digest of `launch`.
absl::StatusOr<LaunchRecord> WriteLaunchRecord(proto::Launch launch);
// Returns the records of `kind` for `cluster_id`, or for all clusters if `cluster_id` is empty.
absl::StatusOr<std::vector<LaunchRecord>> ReadLaunchRecords(proto::Launch::KindCase kind,
                                                            const std::string& cluster_id);

}  // namespace tessera::launch
