// Parses the command line of either program.
#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/escape.h"
#include "common/base/standard_streams.h"
#include "common/system/exit_code.h"

namespace tessera::cli_support {

// Returns whether the value of `option` is text that must reach its callback unchanged. The list
// names the exceptions, so a new numeric option is decimal by default.
inline bool TakesVerbatimText(const CLI::Option& option) {
  static constexpr auto kTextTypes =
      std::to_array<std::string_view>({"DIR", "FILE", "HOST", "HOST:PORT", "NAME", "NAME[=TOKENS]",
                                       "RANGE", "SBATCH_OPTIONS", "SCENE", "WxH"});
  const std::string type = option.nonpositional() ? option.get_type_name() : option.get_name();
  return std::ranges::count(kTextTypes, type) > 0;
}

// A CLI11 transform. CLI11 reads 010 as octal, 0x10 as hexadecimal and an empty value as 0, so this
// removes an integer's leading zeros from `value`, and returns an error message for the other two.
inline std::string NormalizeDecimalNumber(std::string& value) {
  absl::string_view digits = absl::StripAsciiWhitespace(value);
  if (digits.empty()) return "expected a value, but found an empty argument";
  const bool is_negative = absl::ConsumePrefix(&digits, "-");
  if (!is_negative) absl::ConsumePrefix(&digits, "+");
  if (absl::StartsWithIgnoreCase(digits, "0x")) {
    return "expected a decimal number, but found " + value;
  }
  if (!digits.empty() && std::ranges::all_of(digits, absl::ascii_isdigit)) {
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size() - 1));
    value = (is_negative ? "-" : "") + std::string(digits);
  }
  return "";
}

inline void RequireDecimalNumbers(CLI::App& program) {
  std::vector<CLI::App*> commands = {&program};
  while (!commands.empty()) {
    CLI::App& command = *commands.back();
    commands.pop_back();
    for (CLI::App* subcommand : command.get_subcommands({})) commands.push_back(subcommand);
    for (CLI::Option* option : command.get_options()) {
      if (option->get_items_expected_max() == 0 || TakesVerbatimText(*option)) continue;
      option->transform(CLI::Validator(NormalizeDecimalNumber, ""));
    }
  }
}

// Returns the exit status if the program is to exit: after --help, --version or a usage error.
inline std::optional<int> ParseCommandLine(CLI::App& program, int argc, char** argv) {
  RequireDecimalNumbers(program);
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream output;
    program.exit(request, output);
    PrintMultilineResult(std::string(absl::StripSuffix(output.str(), "\n")));
    return sys::kExitSuccess;
  } catch (const CLI::ParseError& error) {
    PrintDiagnostic(EscapeControlCharacters(error.what()) +
                    "\nRun with --help for more information.");
    return sys::kExitUsage;
  }
  return std::nullopt;
}

}  // namespace tessera::cli_support
