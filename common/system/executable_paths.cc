#include "common/system/executable_paths.h"

#include <sys/auxv.h>
#include <sys/prctl.h>

namespace tessera::sys {

namespace fs = std::filesystem;

fs::path GetExecutablePath() {
  std::error_code error;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval returns the pointer as an integer.
  return fs::canonical(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), error);
}

fs::path GetWorkerExecutablePath() {
  return GetExecutablePath().replace_filename(kWorkerExecutableName);
}

std::vector<std::string> MakeWorkerCommand(const std::vector<std::string>& options) {
  // AT_BASE is 0 if the dynamic loader was run explicitly.
  const bool is_portable = getauxval(AT_BASE) == 0;
  std::vector<std::string> command = {GetWorkerExecutablePath()};
  if (is_portable) command = MakePortableCommand(command[0]);
  command.insert(command.end(), options.begin(), options.end());
  return command;
}

void SetProcessName(const char* name) { prctl(PR_SET_NAME, name); }

}  // namespace tessera::sys
