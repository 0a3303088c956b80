#include "common/gml/frontend/disk_file_system.h"

#include <absl/strings/match.h>
#include <sys/stat.h>

#include <algorithm>

#include "common/gml/frontend/standard_library.h"
#include "common/gml/vm/limits.h"
#include "common/model/import.h"
#include "common/system/file_io.h"

namespace tessera::gml {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBuiltInLibraryName = "<std.ins>";

// Returns the directory of the source file `name`. The empty path is the current directory.
fs::path GetSourceDirectory(const std::string& name) {
  return name == "/dev/stdin" || name == "/dev/fd/0" ? "" : fs::path(name).parent_path();
}

// True for ".." too.
bool IsHiddenComponent(const fs::path& component) {
  return component != "." && component.native().starts_with('.');
}

// Returns whether `resolved_path` is `allowed_path`, or is below it with no hidden component.
bool IsVisibleUnder(const fs::path& resolved_path, const fs::path& allowed_path) {
  std::error_code error;
  const fs::path relative_path =
      resolved_path.lexically_relative(fs::canonical("." / allowed_path, error));
  return !error && std::ranges::none_of(relative_path, IsHiddenComponent);
}

size_t GetMaxFileBytes(const std::string& name) {
  const auto has_extension = [&](const char* extension) {
    return absl::EndsWithIgnoreCase(name, extension);
  };
  return model::IsModelFileName(name) || has_extension(".bin") || has_extension(".csv") ||
                 has_extension(".tsv")
             ? kMaxDataFileBytes
             : kMaxSourceBytes;
}

}  // namespace

std::optional<FileId> GetFileId(const fs::path& path) {
  struct stat attributes = {};
  if (stat(path.c_str(), &attributes) != 0) return std::nullopt;
  return FileId(attributes.st_dev, attributes.st_ino);
}

DiskFileSystem::DiskFileSystem(const std::string& main_file,
                               const std::vector<std::string>& include_paths,
                               const std::set<FileId>* checked_scenes)
    : main_file_(main_file),
      allowed_paths_(include_paths.begin(), include_paths.end()),
      checked_scenes_(checked_scenes) {
  allowed_paths_.push_back(GetSourceDirectory(main_file));
}

absl::StatusOr<std::string> DiskFileSystem::ResolveInclude(const std::string& includer,
                                                           const std::string& spelling) {
  std::vector<fs::path> search_path = {GetSourceDirectory(includer)};
  search_path.insert(search_path.end(), allowed_paths_.begin(), allowed_paths_.end());
  std::error_code error;
  for (const fs::path& directory : search_path) {
    const fs::path path = directory / spelling;
    const fs::path resolved_path = fs::canonical(path, error);
    if (error) continue;
    RETURN_IF_ERROR(CheckReadable(resolved_path, spelling));
    // ReadContents must not mistake a file named "<stdin>" for standard input.
    return (path == kStdinFileName ? "." / path : path).string();
  }
  if (spelling == "std.ins") return kBuiltInLibraryName;
  if (fs::is_regular_file(spelling, error)) {
    return NotFoundError(
        "cannot find \"{}\" beside this file; to search the current directory too, add -I .",
        spelling);
  }
  return NotFoundError("cannot find \"{}\" beside this file; -I adds a directory to search",
                       spelling);
}

absl::Status DiskFileSystem::CheckReadable(const fs::path& resolved_path,
                                           const std::string& spelling) const {
  std::error_code error;
  const std::optional<FileId> file_id = GetFileId(resolved_path);
  if (!file_id || !fs::is_regular_file(resolved_path, error)) {
    return InvalidArgumentError("\"{}\" is not a regular file", spelling);
  }
  if (main_file_ != kStdinFileName && file_id == GetFileId(main_file_)) return absl::OkStatus();
  if (checked_scenes_ != nullptr && checked_scenes_->contains(*file_id)) {
    return PermissionDeniedError(
        "\"{}\" is another scene of this `tessera check`, so this scene may not read it", spelling);
  }
  const auto allows_file = [&](const fs::path& path) {
    return IsVisibleUnder(resolved_path, path);
  };
  if (std::ranges::any_of(allowed_paths_, allows_file)) return absl::OkStatus();

  if (IsHiddenComponent(resolved_path.filename())) {
    return PermissionDeniedError(
        "\"{}\" is a hidden file, which a scene may not read; allow it with -I {}", spelling,
        resolved_path.string());
  }
  const auto contains_file = [&](const fs::path& directory) {
    return sys::IsInDirectory(resolved_path, directory);
  };
  return PermissionDeniedError("\"{}\" is {}; allow it with -I {}", spelling,
                               std::ranges::any_of(allowed_paths_, contains_file)
                                   ? "in a hidden directory, which a scene may not read"
                                   : "outside the directories that this scene may read",
                               resolved_path.parent_path().string());
}

absl::StatusOr<std::string> DiskFileSystem::ReadContents(const std::string& name) {
  if (name == kBuiltInLibraryName) return std::string(GetStandardLibrarySource());
  return name == kStdinFileName ? sys::ReadStream(stdin, name, kMaxSourceBytes)
                                : sys::ReadFile(name, GetMaxFileBytes(name));
}

}  // namespace tessera::gml
