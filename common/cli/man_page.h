// Generates manual pages from a program's CLI11 definition and a table of descriptions. The build
// runs `PROGRAM --write-manual`, which writes a page for each command into the current directory.
#pragma once

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/base/version.h"
#include "common/cli/option_introspection.h"

namespace tessera::cli_support {

struct ManPageFile {
  const char* path;
  const char* description;
};

// The sections of a manual page that --help does not have.
struct ManPageText {
  const char* description;  // A blank line separates paragraphs.
  std::vector<ManPageFile> files;
};

// The key is the page's name, such as "tessera-launch-ssh".
using ManPageTexts = std::map<std::string, ManPageText>;

inline constexpr const char* kExitStatusAndEnvironmentSections = R"(.SH EXIT STATUS
0 on success, 1 if the scene, the job or the command failed, 2 for a usage error, 3 if the
coordinator is unreachable, and 4 if \fBwait \-\-timeout\fR expired.
.SH ENVIRONMENT
.TP
.B TESSERA_JOIN
The path of the join file, for a command that needs one and has no \fB\-\-join\fR option given.
.TP
.B TESSERA_TIMEOUT
The time in seconds after which an unresponsive peer is disconnected (default: 25).
.TP
.B XDG_STATE_HOME
The parent of the state directory, \fItessera\fR. It replaces \fI\(ti/.local/state\fR in the paths
below.
)";

inline constexpr const char* kSeeAlsoSection = R"(.SH SEE ALSO
.BR tessera (1),
.BR tessera\-worker (1),
and the full manual in \fIshare/doc/tessera\fR under the installation prefix.
)";

inline std::string EscapeRoff(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\\", "\\e"},
                                    {"-", "\\-"},
                                    {"'", "\\(aq"},
                                    {"`", "\\(ga"},
                                    {"~", "\\(ti"},
                                    {"\n.", "\n\\&."}});
}

// Returns the names of `command` and its ancestors, as in "tessera launch ssh".
inline std::string GetFullCommandName(const CLI::App& command, const char* separator) {
  std::vector<std::string> names;
  for (const CLI::App* level = &command; level != nullptr; level = level->get_parent()) {
    names.push_back(level->get_name());
  }
  return absl::StrJoin(names.rbegin(), names.rend(), separator);
}

inline std::string FormatOptionName(const CLI::Option& option) {
  return EscapeRoff(option.get_name(option.get_positional(), true));
}

inline std::string FormatSynopsisSection(CLI::App& command) {
  std::string section =
      fmt::format(".SH SYNOPSIS\n.B {}\n{}[OPTIONS]", EscapeRoff(GetFullCommandName(command, " ")),
                  GetVisibleSubcommands(command).empty() ? "" : "COMMAND ");
  for (const CLI::Option* option : GetVisibleOptions(command)) {
    if (option->get_required()) {
      section += " " + FormatOptionName(*option);
      if (TakesValue(*option)) section += " " + GetValueTypeName(*option);
    } else if (option->get_positional()) {
      section += " [" + FormatOptionName(*option) + "]";
    }
  }
  return section + "\n";
}

// Returns an empty string if `command` has no subcommands.
inline std::string FormatCommandsSection(CLI::App& command) {
  std::string entries;
  for (const CLI::App* subcommand : GetVisibleSubcommands(command)) {
    entries +=
        fmt::format(".TP\n.BR {} (1)\n{}\n", EscapeRoff(GetFullCommandName(*subcommand, "-")),
                    EscapeRoff(subcommand->get_description()));
  }
  return entries.empty() ? "" : ".SH COMMANDS\n" + entries;
}

inline std::string FormatOptionsSection(CLI::App& command) {
  std::string section = ".SH OPTIONS\n";
  for (const CLI::Option* option : GetVisibleOptions(command)) {
    section +=
        fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", FormatOptionName(*option),
                    EscapeRoff(GetValueTypeName(*option)), EscapeRoff(option->get_description()));
  }
  return section;
}

inline std::string FormatFilesSection(const std::vector<ManPageFile>& files) {
  std::string section = ".SH FILES\n";
  for (const auto& [path, description] : files) {
    section += fmt::format(".TP\n\\fI{}\\fR\n{}\n", EscapeRoff(path), EscapeRoff(description));
  }
  return section;
}

// The footer of every command is a heading line followed by examples.
inline std::string FormatExamplesSection(const CLI::App& command) {
  const std::pair<std::string, std::string> heading_and_examples =
      absl::StrSplit(command.get_footer(), absl::MaxSplits('\n', 1));
  return fmt::format(".SH EXAMPLES\n.EX\n{}\n.EE\n", EscapeRoff(heading_and_examples.second));
}

inline std::string FormatManPage(CLI::App& command, const ManPageText& text) {
  return fmt::format(".TH {0} 1 \"\" \"Tessera {1}\"\n.SH NAME\n{0} \\- {2}\n",
                     EscapeRoff(GetFullCommandName(command, "-")), GetVersion(),
                     EscapeRoff(command.get_description())) +
         FormatSynopsisSection(command) + ".SH DESCRIPTION\n" +
         absl::StrReplaceAll(EscapeRoff(text.description), {{"\n\n", "\n.PP\n"}}) + "\n" +
         FormatCommandsSection(command) + FormatOptionsSection(command) +
         kExitStatusAndEnvironmentSections + FormatFilesSection(text.files) +
         FormatExamplesSection(command) + kSeeAlsoSection;
}

// Writes the pages and returns true if the only argument is --write-manual. `get_texts` must return
// an entry for every command.
inline bool WriteManPages(CLI::App& program, ManPageTexts (*get_texts)(), int argc, char** argv) {
  if (argc != 2 || std::string_view(argv[1]) != "--write-manual") return false;
  const ManPageTexts texts = get_texts();
  std::vector<CLI::App*> commands = {&program};
  for (size_t i = 0; i < commands.size(); ++i) {
    CLI::App& command = *commands[i];
    const std::string name = GetFullCommandName(command, "-");
    TESSERA_CHECK(texts.contains(name));
    TESSERA_CHECK(
        (std::ofstream(name + ".1") << FormatManPage(command, texts.at(name))).flush().good());
    for (CLI::App* subcommand : GetVisibleSubcommands(command)) commands.push_back(subcommand);
  }
  return true;
}

}  // namespace tessera::cli_support
