// Options whose values are numbers with a unit.
#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <CLI/CLI.hpp>
#include <map>
#include <string>

namespace tessera::cli {

// Makes `option` require one of `units`, and multiplies its number by that unit's value.
inline CLI::Option* SetUnits(CLI::Option* option, const std::map<std::string, double>& units,
                             const std::string& examples) {
  const auto transform = [units, examples](std::string& text) -> std::string {
    const size_t unit_offset = text.find_last_of("0123456789. ") + 1;
    const auto unit = units.find(absl::AsciiStrToLower(text.substr(unit_offset)));
    double number = 0;
    if (unit == units.end() || !absl::SimpleAtod(text.substr(0, unit_offset), &number) ||
        number < 0 || number * unit->second > 1e18) {
      return "expected a number and a unit, as in " + examples + ", but found " + text;
    }
    text = std::to_string(number * unit->second);
    return "";
  };
  return option->transform(CLI::Validator(transform, ""));
}

// The value is in bytes.
inline CLI::Option* SetSizeUnits(CLI::Option* option) {
  std::map<std::string, double> units;
  double decimal = 1;
  double binary = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix] = units[prefix + "b"] = decimal *= 1000;
    units[prefix + "ib"] = binary *= 1024;
  }
  return SetUnits(option->type_name("SIZE"), units, "500MB or 20GB");
}

// The value is in seconds.
inline CLI::Option* SetDurationUnits(CLI::Option* option) {
  return SetUnits(option->type_name("AGE"),
                  {{"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86'400}, {"w", 604'800}},
                  "30s, 10min, 12h, 7d or 2w");
}

}  // namespace tessera::cli
