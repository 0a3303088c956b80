// Errors and warnings that refer to a location in a source file. The location and the notes of an
// error are payloads of its absl::Status, so status.message() is the bare message.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tessera {

// Owns its strings, so it may outlive the source text.
struct SourceLocation {
  std::string file;
  int64_t line = 0;    // 1-based
  int64_t column = 0;  // 1-based, in characters
  // Two lines, already escaped: the source line, and a caret under the column.
  std::string excerpt;

  // Returns "file:line:column", with control characters escaped.
  std::string FormatPosition() const;
  // Returns "file:line:column: severity: message", a newline and the excerpt.
  std::string FormatDiagnostic(std::string_view severity, std::string_view message) const;
  // Returns a kInvalidArgument error at this location.
  absl::Status MakeError(std::string_view message) const;
};

// Like SourceLocation::FormatDiagnostic, for a `position` that FormatPosition returned.
std::string FormatDiagnostic(std::string_view position, std::string_view severity,
                             std::string_view message, std::string_view excerpt);

// Returns `error` with `location` attached. The code and the message are unchanged.
absl::Status AddLocation(absl::Status error, const SourceLocation& location);
std::optional<SourceLocation> GetLocation(const absl::Status& error);

// Returns `error` with one more note. Each note is one line, printed after the excerpt.
absl::Status AddNote(absl::Status error, std::string_view note);
std::vector<std::string> GetNotes(const absl::Status& error);

// Returns a kInvalidArgument error that prints as `diagnostic`, with no prefix. It is for stored
// job events, in which a location may exist only as text.
absl::Status MakePreformattedError(std::string_view diagnostic);
bool IsPreformatted(const absl::Status& error);

}  // namespace tessera
