#include "coordinator/output/input_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "common/base/sha256.h"
#include "common/gml/frontend/disk_file_system.h"
#include "common/system/file_io.h"

namespace tessera::output {

namespace fs = std::filesystem;

InputFiles::InputFiles() {
  struct stat metadata = {};
  if (fstat(STDIN_FILENO, &metadata) == 0) file_ids_.emplace(metadata.st_dev, metadata.st_ino);
}

void InputFiles::AddPath(const fs::path& path) {
  struct stat metadata = {};
  if (stat(path.c_str(), &metadata) == 0) file_ids_.emplace(metadata.st_dev, metadata.st_ino);
}

void InputFiles::AddDigest(uint64_t size_bytes, std::string digest) {
  digests_by_size_[size_bytes].insert(std::move(digest));
}

void InputFiles::AddSceneFile(const std::string& name, std::string_view contents) {
  if (name == gml::kStdinFileName) {
    AddDigest(contents.size(), ComputeSha256(contents));
  } else {
    AddPath(name);
  }
}

absl::Status InputFiles::CheckNotInput(const fs::path& output_path) const {
  const fs::path path = ResolveParentComponents(output_path);
  struct stat metadata = {};
  if (stat(path.c_str(), &metadata) != 0 || !S_ISREG(metadata.st_mode)) return absl::OkStatus();
  if (file_ids_.contains({metadata.st_dev, metadata.st_ino})) {
    return FailedPreconditionError(
        "{} is an input of this run, so it is not replaced; choose another output name",
        output_path.string());
  }
  const auto candidates = digests_by_size_.find(metadata.st_size);
  if (candidates == digests_by_size_.end()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string contents, sys::ReadFile(path, candidates->first));
  if (!candidates->second.contains(ComputeSha256(contents))) return absl::OkStatus();
  return FailedPreconditionError(
      "{} is identical to an input of this run, so it is not replaced; choose another "
      "output name",
      output_path.string());
}

fs::path ResolveParentComponents(const fs::path& path) {
  fs::path resolved = ".";
  for (const fs::path& component : path) {
    resolved /= component;
    if (component != "..") continue;
    std::error_code error;
    fs::path canonical = fs::weakly_canonical(resolved, error);
    if (!error) resolved = std::move(canonical);
  }
  return resolved;
}

}  // namespace tessera::output
