// Identifies the image files that Tessera wrote, and verifies their contents. Memory use does
// not depend on the size of the file, and a path that is not a regular file is never opened.
#pragma once

#include <filesystem>
#include <string>

#include "common/image/rect.h"

namespace tessera::image {

struct ImageFileInfo {
  // Empty unless Tessera wrote the file. Otherwise 64 characters, with '?' for each one that is
  // missing or is not a hexadecimal digit.
  std::string digest;
  // Whether Tessera wrote the file and its contents are unchanged. A PPM or EXR of Tessera
  // 0.1.0 has no checksum, so only its structure and its zlib checksums are verified.
  bool is_intact = false;
};

// Reads the entire file, if Tessera wrote it.
ImageFileInfo InspectImageFile(const std::filesystem::path& path);

// Returns ImageFileInfo::digest, and reads only the header.
std::string ReadImageDigest(const std::filesystem::path& path);

// Returns whether the file is an EXR that the path integrator rendered. Reads only the header.
bool IsPathTracedExr(const std::filesystem::path& path);

// Returns the size of the stored pixels (an EXR's data window) as a Rect at the origin, without
// decoding them. It is empty if Tessera did not write the file, or if the header is unreadable.
Rect ReadImageBounds(const std::filesystem::path& path);

// Returns whether the file is intact and has `digest`. Reads only the header if the digest differs.
bool IsCompleteImageFile(const std::filesystem::path& path, const std::string& digest);

}  // namespace tessera::image
