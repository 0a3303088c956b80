#include "coordinator/launch/ssh/host_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "common/base/escape.h"
#include "common/rpc/address.h"
#include "common/rpc/worker_options.h"
#include "common/system/file_io.h"
#include "common/text/encoding.h"

namespace tessera::launch {
namespace {

constexpr const char* kLineSyntax = "[user@]host[:port] [threads=N]";

// A leading hyphen is invalid, because ssh would parse the name as an option.
bool IsValidName(absl::string_view name, absl::string_view punctuation) {
  return !name.empty() && name[0] != '-' && std::ranges::all_of(name, [&](char character) {
    return absl::ascii_isalnum(character) || absl::StrContains(punctuation, character);
  });
}

absl::StatusOr<Host> ParseDestination(const std::string& destination) {
  Host host = {.name = destination};
  if (const size_t at_offset = destination.rfind('@'); at_offset != std::string::npos) {
    host = {.user = destination.substr(0, at_offset), .name = destination.substr(at_offset + 1)};
    if (!IsValidName(host.user, "._-@"))
      return InvalidArgumentError("`{}` is not a valid user name", host.user);
  }
  if (rpc::HasPort(host.name)) {
    const std::optional<rpc::Address> address = rpc::ParseAddress(host.name);
    if (!address || address->port == 0) {
      return InvalidArgumentError("expected a port from 1 to 65535, but found `{}`",
                                  rpc::GetPort(host.name));
    }
    host.name = address->host;
    host.port = address->port;
  } else {
    host.name = rpc::StripBrackets(host.name);
  }
  if (!IsValidName(host.name, "._-:%"))
    return InvalidArgumentError("`{}` is not a host; expected {}", destination, kLineSyntax);
  return host;
}

// Replaces each tab and Unicode space in `text` with an ASCII space.
std::string NormalizeSpaces(std::string_view text) {
  std::string normalized;
  while (!text.empty()) {
    const size_t space_length = text.front() == '\t' ? 1 : text::GetUnicodeSpaceLength(text);
    const auto length = std::max<size_t>({space_length, text::GetUnicodeLetterLength(text), 1});
    normalized += space_length > 0 ? " " : text.substr(0, length);
    text.remove_prefix(length);
  }
  return normalized;
}

absl::StatusOr<Host> ParseLine(absl::string_view line) {
  if (!std::ranges::all_of(line, absl::ascii_isascii)) {
    return InvalidArgumentError(
        "`{}` has an accent, a curly quote or a dash; only a comment may contain non-ASCII "
        "characters",
        std::string(line));
  }
  const std::pair<std::string, std::string> parts = absl::StrSplit(line, absl::MaxSplits(' ', 1));
  ASSIGN_OR_RETURN(Host host, ParseDestination(parts.first));
  if (parts.second.empty()) return host;
  const std::pair<std::string, std::string> setting =
      absl::StrSplit(parts.second, absl::MaxSplits('=', 1));
  if (!absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(setting.first), "threads")) {
    return InvalidArgumentError("unexpected `{}`; a line is {}", parts.second, kLineSyntax);
  }
  if (!absl::SimpleAtoi(setting.second, &host.thread_count) || host.thread_count < 1 ||
      host.thread_count > rpc::kMaxWorkerThreads) {
    return InvalidArgumentError("expected from 1 to {} threads, but found `{}`",
                                rpc::kMaxWorkerThreads, setting.second);
  }
  return host;
}

}  // namespace

std::string Host::FormatLabel() const {
  return (user.empty() ? "" : user + "@") +
         (port == 0 ? name : rpc::MakeAddress(name, std::to_string(port)));
}

absl::StatusOr<std::vector<Host>> ReadHostFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::string text, sys::ReadFile(path, size_t{1} << 20));
  if (text::IsUtf16(text)) return InvalidArgumentError("{}: {}", path, text::kNotUtf8Message);
  text::NormalizeText(text);
  text = NormalizeSpaces(text);

  std::vector<Host> hosts;
  std::map<std::string, int> thread_counts;
  int line_number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++line_number;
    line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    if (line.empty()) continue;
    const absl::StatusOr<Host> host = ParseLine(line);
    if (!host.ok()) {
      return InvalidArgumentError("{}:{}: {}", path, line_number,
                                  EscapeControlCharacters(GetMessage(host.status())));
    }
    const auto [entry, is_new] =
        thread_counts.emplace(absl::AsciiStrToLower(host->FormatLabel()), host->thread_count);
    if (is_new) hosts.push_back(*host);
    if (entry->second != host->thread_count) {
      return InvalidArgumentError("{}:{}: an earlier line gives {} a different thread count", path,
                                  line_number, host->FormatLabel());
    }
  }
  if (hosts.empty())
    return InvalidArgumentError("{} names no host; a line is {}", path, kLineSyntax);
  return hosts;
}

}  // namespace tessera::launch
