// Lists the subcommands and options that --help shows, for manual pages and shell completion.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace tessera::cli_support {

inline std::vector<CLI::App*> GetVisibleSubcommands(CLI::App& command) {
  return command.get_subcommands(
      [](const CLI::App* subcommand) { return !subcommand->get_group().empty(); });
}

inline std::vector<CLI::Option*> GetVisibleOptions(CLI::App& command) {
  return command.get_options(
      [](const CLI::Option* option) { return !option->get_group().empty(); });
}

inline bool TakesValue(const CLI::Option& option) {
  return option.nonpositional() && option.get_items_expected_max() > 0;
}

// Returns the declared type of the value, such as "FILE". Is empty for a flag or a positional.
inline std::string GetValueTypeName(const CLI::Option& option) {
  return TakesValue(option) ? option.get_type_name() : "";
}

}  // namespace tessera::cli_support
