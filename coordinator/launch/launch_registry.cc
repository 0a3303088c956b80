#include "coordinator/launch/launch_registry.h"

#include <google/protobuf/util/json_util.h>
#include <unistd.h>

#include <utility>

#include "common/base/sha256.h"
#include "common/rpc/json.h"
#include "common/system/atomic_file.h"
#include "common/system/environment.h"
#include "common/system/file_io.h"

namespace tessera::launch {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kFormatVersion = 1;

}  // namespace

bool LaunchRecord::Exists() const {
  std::error_code error;
  return fs::exists(path, error) || error;
}

void LaunchRecord::RemoveRecord() const { unlink(path.c_str()); }

fs::path GetLaunchRegistryDirectory() { return sys::GetDefaultStateDirectory() / "launched"; }

absl::StatusOr<LaunchRecord> WriteLaunchRecord(proto::Launch launch) {
  launch.set_format_version(kFormatVersion);
  const std::string json = rpc::ToJson(launch);
  const fs::path path =
      GetLaunchRegistryDirectory() / (ComputeSha256(json).substr(0, 16) + ".json");
  RETURN_IF_ERROR(sys::AtomicFile::WriteContents(path, json, 0600));
  return LaunchRecord{path, std::move(launch)};
}

absl::StatusOr<std::vector<LaunchRecord>> ReadLaunchRecords(proto::Launch::KindCase kind,
                                                            const std::string& cluster_id) {
  std::vector<LaunchRecord> records;
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(GetLaunchRegistryDirectory(), error)) {
    if (path.extension() != ".json") continue;
    ASSIGN_OR_RETURN(const std::string json, sys::ReadFile(path, size_t{1} << 20));
    proto::Launch launch;
    if (!google::protobuf::util::JsonStringToMessage(json, &launch).ok() ||
        launch.format_version() != kFormatVersion) {
      return DataLossError("{} is damaged, or was written by a later version of Tessera",
                           path.string());
    }
    if (launch.kind_case() == kind && (cluster_id.empty() || launch.farm() == cluster_id)) {
      records.push_back({path, std::move(launch)});
    }
  }
  if (!error || error == std::errc::no_such_file_or_directory) return records;
  return FailedPreconditionError("cannot read {}: {}", GetLaunchRegistryDirectory().string(),
                                 error.message());
}

}  // namespace tessera::launch
