// The options of `tessera-worker` that the launchers also accept, and pass on.
#pragma once

#include <CLI/CLI.hpp>
#include <array>
#include <string>

#include "common/text/hour_range.h"

namespace tessera::cli_support {

// Adds and returns --when-idle and --hours.
inline std::array<CLI::Option*, 2> AddDesktopOptions(CLI::App& command, bool& when_idle,
                                                     std::string& hours) {
  const auto validate_hours = [](const std::string& text) -> std::string {
    if (ParseHourRange(text)) return "";
    return "expected two different whole hours from 0 to 24, as in 18-8, but found " + text;
  };
  return {command.add_flag("--when-idle", when_idle,
                           "Take no work while other programs use the worker's host"),
          command
              .add_option("--hours", hours,
                          "Take work only between these hours on the worker's host, as in 18-8")
              ->check(validate_hours)
              ->type_name("FROM-TO")};
}

}  // namespace tessera::cli_support
