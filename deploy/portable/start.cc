// The launcher in the tarball's bin/. It is linked statically, so that it runs on any Linux, and
// executes the program of the same name in lib/tessera/ through the bundled dynamic loader.

#include <unistd.h>

#include <cstdio>

#include "common/system/executable_paths.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory runs out
  const std::filesystem::path self = tessera::sys::GetExecutablePath();
  std::vector<std::string> command = tessera::sys::MakePortableCommand(
      self.parent_path().parent_path() / "lib/tessera" / self.filename());
  std::vector<char*> arguments(command.size());
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  arguments.insert(arguments.end(), argv + 1, argv + argc + 1);
  execv(arguments[0], arguments.data());
  std::perror(arguments[0]);
  std::fputs(
      "Tessera must run from its unpacked directory: symlink its programs, do not copy them.\n",
      stderr);
  return 1;
}
