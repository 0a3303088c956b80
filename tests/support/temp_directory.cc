#include "tests/support/temp_directory.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "common/system/file_io.h"

namespace tessera::test {

namespace fs = std::filesystem;

TempDirectory::TempDirectory() {
  std::string name = fs::temp_directory_path() / "tessera-test-XXXXXX";
  TESSERA_CHECK(mkdtemp(name.data()) != nullptr);
  path_ = name;
}

TempDirectory::~TempDirectory() {
  std::error_code ignored_error;
  fs::remove_all(path_, ignored_error);
}

void TempDirectory::WriteFile(const std::string& name, const std::string& bytes) const {
  fs::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << bytes;
}

std::string TempDirectory::ReadContents(const std::string& name) const {
  return sys::ReadFile(path_ / name, size_t{1} << 32).value_or("");
}

std::vector<std::string> TempDirectory::ListFiles(const std::string& directory) const {
  std::vector<std::string> names;
  std::error_code ignored_error;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(path_ / directory, ignored_error)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(path_ / directory));
  }
  std::ranges::sort(names);
  return names;
}

fs::path GetSourceDirectory() { return SOURCE_DIRECTORY; }

}  // namespace tessera::test
