// Reads whole files, with a size limit and with errors that name the path.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>

#include "common/base/status.h"

namespace tessera::sys {

// Both fail with kResourceExhausted beyond `max_bytes`. `name` identifies `stream` in errors.
absl::StatusOr<std::string> ReadStream(std::FILE* stream, const std::string& name,
                                       size_t max_bytes);
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// Returns whether `path` is in `directory` or a subdirectory, after resolving symbolic links.
// Neither has to exist, and an empty path is the current directory.
bool IsInDirectory(const std::filesystem::path& path, const std::filesystem::path& directory);

}  // namespace tessera::sys
