// Generates shell completions from a program's CLI11 definition. The scripts in deploy/completion/
// run `PROGRAM --complete WORD...` with the words that precede the one being completed. Each output
// line is ":files", ":directories", or a candidate with an optional tab and description.
#pragma once

#include <CLI/CLI.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/standard_streams.h"
#include "common/cli/option_choices.h"
#include "common/cli/option_introspection.h"

namespace tessera::cli_support {

inline void PrintValueCompletions(CLI::Option& option) {
  const std::string type = GetValueTypeName(option);
  if (type == "FILE") return PrintResultLine(":files");
  if (type == "DIR") return PrintResultLine(":directories");
  if (const std::string lines = GetCompletions(option); !lines.empty()) PrintMultilineResult(lines);
}

// Prints the completions and returns true if argv[1] is --complete.
inline bool PrintCompletions(CLI::App& program, int argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "--complete") return false;
  CLI::App* command = &program;
  CLI::Option* pending_option = nullptr;  // The option whose value is the next word.
  for (const char* word : std::span(argv + 2, argv + argc)) {
    if (std::exchange(pending_option, nullptr) != nullptr) continue;
    for (CLI::Option* option : GetVisibleOptions(*command)) {
      if (TakesValue(*option) && option->check_name(word)) pending_option = option;
    }
    for (CLI::App* subcommand : GetVisibleSubcommands(*command)) {
      if (subcommand->check_name(word)) command = subcommand;
    }
  }
  if (pending_option != nullptr) {
    PrintValueCompletions(*pending_option);
    return true;
  }
  for (const CLI::App* subcommand : GetVisibleSubcommands(*command)) {
    PrintMultilineResult(subcommand->get_name() + "\t" + subcommand->get_description());
  }
  for (const CLI::Option* option : GetVisibleOptions(*command)) {
    if (option->nonpositional()) {
      PrintMultilineResult(option->get_name() + "\t" + option->get_description());
    } else if (option->get_name() == "SCENE" || option->get_name() == "FILE") {
      PrintResultLine(":files");
    }
  }
  return true;
}

}  // namespace tessera::cli_support
