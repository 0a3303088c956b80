// A scene's files on this host. Scenes are untrusted, so one may read only regular files under its
// own directory or an -I path, with no hidden component below that once links are resolved.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/gml/frontend/file_system.h"

namespace tessera::gml {

// As the main file's name, means standard input.
inline constexpr const char* kStdinFileName = "<stdin>";

// A device and an inode number, which all links to a file share.
using FileId = std::pair<dev_t, ino_t>;

// Follows symbolic links. Returns nullopt if `path` does not exist.
std::optional<FileId> GetFileId(const std::filesystem::path& path);

class DiskFileSystem : public FileSystem {
 public:
  // Each of `include_paths` is a directory or a single file. `checked_scenes`, if not null,
  // contains the scenes of one `tessera check`, of which this one may read only itself; it must
  // outlive this object.
  DiskFileSystem(const std::string& main_file, const std::vector<std::string>& include_paths,
                 const std::set<FileId>* checked_scenes = nullptr);

  // Searches the includer's directory, the -I directories and the scene's directory, which for
  // standard input is the current one. If std.ins is in none of them, it is the built-in one.
  absl::StatusOr<std::string> ResolveInclude(const std::string& includer,
                                             const std::string& spelling) override;
  absl::StatusOr<std::string> ReadContents(const std::string& name) override;

 private:
  // `resolved_path` is the canonical path of the file that the scene calls `spelling`.
  absl::Status CheckReadable(const std::filesystem::path& resolved_path,
                             const std::string& spelling) const;

  std::string main_file_;
  // The -I paths, then the scene's directory.
  std::vector<std::filesystem::path> allowed_paths_;
  const std::set<FileId>* checked_scenes_;
};

}  // namespace tessera::gml
