// Environment variables, and the default directories that they determine.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace tessera::sys {

// Returns an empty string if the variable `name` is not set.
inline std::string GetEnvironmentVariable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

// Returns $XDG_STATE_HOME/tessera, or ~/.local/state/tessera if that variable is empty.
inline std::filesystem::path GetDefaultStateDirectory() {
  const std::filesystem::path state_home = GetEnvironmentVariable("XDG_STATE_HOME");
  const std::filesystem::path home = GetEnvironmentVariable("HOME");
  return (state_home.empty() ? home / ".local/state" : state_home) / "tessera";
}

// Returns $XDG_CACHE_HOME/tessera, or ~/.cache/tessera if that variable is empty.
inline std::filesystem::path GetDefaultCacheDirectory() {
  const std::filesystem::path cache_home = GetEnvironmentVariable("XDG_CACHE_HOME");
  const std::filesystem::path home = GetEnvironmentVariable("HOME");
  return (cache_home.empty() ? home / ".cache" : cache_home) / "tessera";
}

}  // namespace tessera::sys
