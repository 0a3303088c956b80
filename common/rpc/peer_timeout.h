// The time after which an unresponsive peer is disconnected. The other timeouts of the cluster are
// fractions of it, and none limits the render time of a tile.
#pragma once

#include <absl/strings/numbers.h>

#include <cstdlib>
#include <cstring>

#include "common/base/status.h"

namespace tessera::rpc {

inline constexpr double kDefaultPeerTimeoutSeconds = 25;

// Returns $TESSERA_TIMEOUT in seconds, or the default if it is not set.
inline absl::StatusOr<double> ReadPeerTimeoutSetting() {
  const char* const text = std::getenv("TESSERA_TIMEOUT");  // NOLINT(concurrency-mt-unsafe)
  if (text == nullptr) return kDefaultPeerTimeoutSeconds;
  double seconds = 0;
  const bool is_decimal = std::strpbrk(text, "xX") == nullptr && absl::SimpleAtod(text, &seconds);
  if (is_decimal && seconds >= 0.5 && seconds <= 86'400) return seconds;
  return InvalidArgumentError("TESSERA_TIMEOUT must be a number of seconds from 0.5 to 86400");
}

// Ignores an invalid setting, which both programs reject at startup.
inline double GetPeerTimeoutSeconds() {
  return ReadPeerTimeoutSetting().value_or(kDefaultPeerTimeoutSeconds);
}

}  // namespace tessera::rpc
