// A temporary directory that is removed on destruction. All names are relative to it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tessera::test {

class TempDirectory {
 public:
  TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

  // Writes `bytes` to the file `name`, creating its parent directories.
  void WriteFile(const std::string& name, const std::string& bytes) const;
  // Returns the contents of the file `name`, or an empty string if it cannot be read.
  std::string ReadContents(const std::string& name) const;
  // Returns the sorted relative paths of all files below `directory`, including hidden files.
  std::vector<std::string> ListFiles(const std::string& directory = "") const;

 private:
  std::filesystem::path path_;
};

// Returns the root of Tessera's source tree.
std::filesystem::path GetSourceDirectory();

}  // namespace tessera::test
