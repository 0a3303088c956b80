#pragma once

#include <unistd.h>

#include <array>
#include <climits>
#include <string>

namespace tessera::sys {

inline std::string GetHostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace tessera::sys
