// Locates Tessera's executables, and builds the commands that start them.
//
// An executable is either installed, and uses the system's libraries, or portable: in one directory
// with its libraries and their dynamic loader, through which it is run.
#pragma once

#include <gnu/lib-names.h>

#include <filesystem>
#include <string>
#include <vector>

namespace tessera::sys {

inline constexpr const char* kDynamicLoaderName = LD_SO;
inline constexpr const char* kWorkerExecutableName = "tessera-worker";

// Returns the canonical path of this process's executable. Does not require /proc.
std::filesystem::path GetExecutablePath();

// Returns the command that runs the portable executable `program`. The loader expands $ORIGIN
// itself, so the directory's name may contain a colon.
inline std::vector<std::string> MakePortableCommand(const std::filesystem::path& program) {
  return {program.parent_path() / kDynamicLoaderName, "--library-path", "$ORIGIN", program};
}

// Returns the path of the worker in this executable's directory.
std::filesystem::path GetWorkerExecutablePath();
// Returns the command that runs that worker with `options`.
std::vector<std::string> MakeWorkerCommand(const std::vector<std::string>& options);

// Sets the name that `top` and `pgrep` show, which for a portable executable is the loader's.
void SetProcessName(const char* name);

}  // namespace tessera::sys
