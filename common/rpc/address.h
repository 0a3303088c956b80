// Parses and formats network addresses of the form HOST:PORT, where an IPv6 host is in brackets.
#pragma once

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

namespace tessera::rpc {

// Returns the text before the last colon of `address`, including any brackets.
inline std::string GetHost(const std::string& address) {
  return address.substr(0, address.rfind(':'));
}

// Returns the text after the last colon of `address`.
inline std::string GetPort(const std::string& address) {
  return address.substr(address.rfind(':') + 1);
}

// Distinguishes HOST:PORT from HOST, which may be an IPv6 address without brackets.
inline bool HasPort(const std::string& text) {
  return std::ranges::count(text, ':') == 1 || text.find("]:") != std::string::npos;
}

inline std::string StripBrackets(const std::string& host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

struct Address {
  std::string host;  // Has no brackets, and may be empty.
  uint16_t port = 0;
};

// Returns nullopt unless `text` ends in a colon and a port from 0 to 65535.
inline std::optional<Address> ParseAddress(const std::string& text) {
  uint32_t port = 0;
  if (text.find(':') == std::string::npos || !absl::SimpleAtoi(GetPort(text), &port) ||
      port > UINT16_MAX) {
    return std::nullopt;
  }
  return Address{StripBrackets(GetHost(text)), static_cast<uint16_t>(port)};
}

// Returns HOST:PORT. Adds brackets if `host` is an IPv6 address without them.
inline std::string MakeAddress(const std::string& host, const std::string& port) {
  const bool is_bare_ipv6 = host.find(':') != std::string::npos && !host.starts_with('[');
  return is_bare_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

// Returns whether a server on `host`, as GetHost returns it, listens on every interface.
inline bool IsWildcardHost(const std::string& host) { return host == "[::]" || host == "0.0.0.0"; }

}  // namespace tessera::rpc
