// A flat archive of the files that a host needs to run this installation's worker: the executable,
// its shared libraries and their dynamic loader.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "common/base/status.h"

namespace tessera::launch {

// Thread-safe.
class WorkerPackage {
 public:
  static absl::StatusOr<std::unique_ptr<WorkerPackage>> Create();

  // Depends only on the names and the contents of the files.
  const std::string& digest() const { return digest_; }
  // Returns the .tar.gz. It is compressed on first use, since most hosts have a cached copy.
  const std::string& archive() const;

 private:
  explicit WorkerPackage(std::string tar);

  const std::string digest_;
  mutable std::once_flag compress_once_;
  mutable std::string archive_;
};

}  // namespace tessera::launch
