// Uploads the files of a bundle that the coordinator's asset store lacks, one chunk at a time.
#pragma once

#include <memory>

#include "common/base/status.h"
#include "proto/credentials.pb.h"
#include "proto/job.pb.h"

namespace tessera::client {

class AssetUpload {
 public:
  // Reads each missing file from the path that is its name in `bundle`, and returns once all are
  // stored. Makes no call if `bundle` contains all its files. Returns kUnavailable if a retry may
  // succeed.
  static absl::StatusOr<std::unique_ptr<AssetUpload>> Start(const proto::JoinFile& join_file,
                                                            const proto::SourceBundle& bundle);

  // Returns once the coordinator has deleted the files that no job refers to.
  virtual ~AssetUpload() = default;
};

}  // namespace tessera::client
