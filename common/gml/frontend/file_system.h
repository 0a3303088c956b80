// The source of a program's files: the local disk, or a recorded SourceBundle.
#pragma once

#include <string>

#include "common/base/status.h"

namespace tessera::gml {

class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // Returns the name of the file that `#include "spelling"` refers to in the file `includer`.
  virtual absl::StatusOr<std::string> ResolveInclude(const std::string& includer,
                                                     const std::string& spelling) = 0;

  // Returns the contents of `name`, which is the main file or a result of ResolveInclude.
  virtual absl::StatusOr<std::string> ReadContents(const std::string& name) = 0;
};

}  // namespace tessera::gml
