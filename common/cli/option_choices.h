// Attaches to an option the values that it accepts, for validation and for shell completion.
#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <span>
#include <string>
#include <vector>

namespace tessera::cli_support {

// Must refer to an array with static storage duration.
using Choices = std::span<const char* const>;

inline constexpr const char* kCompletionsValidatorName = "completions";

// Makes the shell offer `values` for `option`, and returns `option`. CLI11 options have no field
// for user data, so an inactive validator holds the values.
inline CLI::Option* SetCompletions(CLI::Option* option, Choices values) {
  const auto get_lines = [values](const std::string&) { return absl::StrJoin(values, "\n"); };
  return option->check(CLI::Validator(get_lines, "", kCompletionsValidatorName).active(false));
}

// Returns the values passed to SetCompletions, one per line, or an empty string.
inline std::string GetCompletions(CLI::Option& option) {
  try {
    CLI::Validator holder = *option.get_validator(kCompletionsValidatorName);
    return holder.active()(std::string());
  } catch (const CLI::OptionNotFound&) {
    return "";
  }
}

// Returns "a, b or c". `choices` must have at least two elements.
inline std::string FormatChoices(Choices choices) {
  return absl::StrJoin(choices.begin(), choices.end() - 1, ", ") + " or " + choices.back();
}

// Restricts each value of `option` to `choices`, which are also its completions, and returns
// `option`. Case and surrounding spaces are ignored: the callback receives an element of `choices`.
inline CLI::Option* SetChoices(CLI::Option* option, Choices choices) {
  const auto validate = [choices](std::string& value) -> std::string {
    const CLI::IsMember is_member(std::vector<std::string>(choices.begin(), choices.end()),
                                  [](const std::string& text) {
                                    return absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
                                  });
    if (is_member(value).empty()) return "";
    return fmt::format("expected {}, but found {}", FormatChoices(choices), value);
  };
  return SetCompletions(option->transform(CLI::Validator(validate, "")), choices);
}

}  // namespace tessera::cli_support
