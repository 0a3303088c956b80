#pragma once

#include <fmt/core.h>

#include <array>
#include <cstddef>
#include <string>

namespace tessera::text {

// Returns text such as "0.3 kB" or "12.5 GB", in powers of 1000.
template <typename Number>
std::string FormatByteSize(Number bytes) {
  constexpr std::array kUnits = {"kB", "MB", "GB", "TB"};
  size_t unit_index = 0;
  double value = static_cast<double>(bytes) / 1000;
  for (; value >= 1000 && unit_index + 1 < kUnits.size(); ++unit_index) value /= 1000;
  return fmt::format("{:.1f} {}", value, kUnits[unit_index]);
}

}  // namespace tessera::text
