// The files that a run reads, which none of its outputs may replace.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/status.h"

namespace tessera::output {

class InputFiles {
 public:
  // Starts with the file that is redirected to standard input, if any.
  InputFiles();

  // Identifies the file by device and inode, which covers every link to it and every spelling of
  // `path`. A `path` that does not exist is ignored.
  void AddPath(const std::filesystem::path& path);
  // For an input without a path on this host: a file of a submitted job, or a piped scene.
  void AddDigest(uint64_t size_bytes, std::string digest);
  // Adds the source file or texture that the front end has read under `name`.
  void AddSceneFile(const std::string& name, std::string_view contents);

  // Fails if writing `output_path` would replace an input.
  absl::Status CheckNotInput(const std::filesystem::path& output_path) const;

 private:
  std::set<std::pair<dev_t, ino_t>> file_ids_;
  std::map<uint64_t, std::set<std::string>> digests_by_size_;
};

// Returns a path to the file that `path` will name once its missing directories are created. Until
// then, the system cannot resolve a path such as missing/../a.png.
std::filesystem::path ResolveParentComponents(const std::filesystem::path& path);

}  // namespace tessera::output
