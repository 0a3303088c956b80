// A daily range of hours, such as the value of --hours.
#pragma once

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <optional>
#include <string>
#include <vector>

namespace tessera {

// From the start of `begin_hour` to the start of `end_hour`, across midnight if that is smaller.
struct HourRange {
  bool Contains(int hour) const {
    return begin_hour < end_hour ? hour >= begin_hour && hour < end_hour
                                 : hour >= begin_hour || hour < end_hour;
  }

  int begin_hour = 0;
  int end_hour = 0;
};

// Returns nullopt unless `text` is two different hours from 0 to 24, as in "18-8".
inline std::optional<HourRange> ParseHourRange(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, '-');
  HourRange range;
  const auto parse_hour = [](const std::string& part, int& hour) {
    return absl::SimpleAtoi(part, &hour) && hour <= 24;
  };
  if (parts.size() != 2 || !parse_hour(parts[0], range.begin_hour) ||
      !parse_hour(parts[1], range.end_hour) || range.begin_hour == range.end_hour ||
      range.begin_hour - range.end_hour == 24) {
    return std::nullopt;
  }
  return range;
}

}  // namespace tessera
