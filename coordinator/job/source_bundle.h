// Transfers the files of a GML program to another host. The client records each file system request
// of the front end in a SourceBundle. The coordinator replays them, and opens no path that the
// bundle names. Small files are in the bundle, and the others in the coordinator's asset store.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>

#include "common/gml/frontend/file_system.h"
#include "proto/job.pb.h"

namespace tessera::job {

// Files stay in the bundle up to this total, so that a small job needs no upload.
inline constexpr size_t kMaxInlineBytes = size_t{64} << 10;

class RecordingFileSystem : public gml::FileSystem {
 public:
  RecordingFileSystem(gml::FileSystem& file_system, proto::SourceBundle& bundle)
      : file_system_(file_system), bundle_(bundle) {}

  absl::StatusOr<std::string> ResolveInclude(const std::string& includer,
                                             const std::string& spelling) override;
  absl::StatusOr<std::string> ReadContents(const std::string& name) override;

  // Records the files that were resolved and not read, one at a time.
  absl::Status RecordUnreadFiles();

 private:
  gml::FileSystem& file_system_;
  proto::SourceBundle& bundle_;
  absl::flat_hash_set<std::pair<std::string, std::string>> recorded_includes_;
  absl::flat_hash_set<std::string> recorded_names_;
  size_t inline_bytes_ = 0;
};

// Thread-safe.
class BundleFileSystem : public gml::FileSystem {
 public:
  // `bundle` must outlive this object. `asset_directory` is that of an AssetStore that has accepted
  // the bundle.
  explicit BundleFileSystem(const proto::SourceBundle& bundle,
                            std::filesystem::path asset_directory = {});

  absl::StatusOr<std::string> ResolveInclude(const std::string& includer,
                                             const std::string& spelling) override;
  // Deletes a corrupt asset, so that the next job that needs it uploads it again.
  absl::StatusOr<std::string> ReadContents(const std::string& name) override;

 private:
  const std::filesystem::path asset_directory_;
  absl::flat_hash_map<std::pair<std::string, std::string>, std::string> resolved_includes_;
  absl::flat_hash_map<std::string, const proto::SourceBundle::File*> files_;
};

}  // namespace tessera::job
