#include "common/system/file_io.h"

#include <absl/cleanup/cleanup.h>

#include <array>

namespace tessera::sys {

namespace fs = std::filesystem;

absl::StatusOr<std::string> ReadStream(std::FILE* stream, const std::string& name,
                                       size_t max_bytes) {
  std::string bytes;
  std::array<char, 1 << 14> buffer;
  while (std::feof(stream) == 0) {
    bytes.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), stream));
    if (std::ferror(stream) != 0) return SystemError("cannot read {}", name);
    if (bytes.size() > max_bytes) {
      return ResourceExhaustedError("{} is larger than the limit of {} MiB", name, max_bytes >> 20);
    }
  }
  return bytes;
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  std::FILE* const stream = std::fopen(path.c_str(), "rbe");
  if (stream == nullptr) return SystemError("cannot read {}", path);
  const absl::Cleanup close = [stream] { std::fclose(stream); };
  return ReadStream(stream, path, max_bytes);
}

bool IsInDirectory(const fs::path& path, const fs::path& directory) {
  std::error_code error;
  const fs::path relative_path = fs::relative("." / path, "." / directory, error);
  return !relative_path.empty() && *relative_path.begin() != "..";
}

}  // namespace tessera::sys
