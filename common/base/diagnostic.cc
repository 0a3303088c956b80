#include "common/base/diagnostic.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "common/base/escape.h"

namespace tessera {
namespace {

constexpr const char* kFileKey = "tessera/file";
constexpr const char* kLineKey = "tessera/line";
constexpr const char* kColumnKey = "tessera/column";
constexpr const char* kExcerptKey = "tessera/excerpt";
constexpr const char* kNotesKey = "tessera/notes";
constexpr const char* kPreformattedKey = "tessera/preformatted";

// Copies `value`. The absl::Cord constructor for a temporary std::string is a template, which Clang
// and GCC mangle differently, so it may not link.
void SetPayload(absl::Status& error, const char* key, const std::string& value) {
  error.SetPayload(key, absl::Cord(absl::string_view(value)));
}

std::string GetPayloadOrEmpty(const absl::Status& error, const char* key) {
  return std::string(error.GetPayload(key).value_or(absl::Cord()));
}

}  // namespace

std::string SourceLocation::FormatPosition() const {
  return fmt::format("{}:{}:{}", EscapeControlCharacters(file), line, column);
}

std::string SourceLocation::FormatDiagnostic(std::string_view severity,
                                             std::string_view message) const {
  return tessera::FormatDiagnostic(FormatPosition(), severity, message, excerpt);
}

absl::Status SourceLocation::MakeError(std::string_view message) const {
  return AddLocation(absl::InvalidArgumentError(std::string(message)), *this);
}

std::string FormatDiagnostic(std::string_view position, std::string_view severity,
                             std::string_view message, std::string_view excerpt) {
  return fmt::format("{}: {}: {}\n{}", position, severity, EscapeControlCharacters(message),
                     excerpt);
}

absl::Status AddLocation(absl::Status error, const SourceLocation& location) {
  SetPayload(error, kFileKey, location.file);
  SetPayload(error, kLineKey, std::to_string(location.line));
  SetPayload(error, kColumnKey, std::to_string(location.column));
  SetPayload(error, kExcerptKey, location.excerpt);
  return error;
}

std::optional<SourceLocation> GetLocation(const absl::Status& error) {
  if (!error.GetPayload(kFileKey)) return std::nullopt;
  return SourceLocation{.file = GetPayloadOrEmpty(error, kFileKey),
                        .line = std::stoll(GetPayloadOrEmpty(error, kLineKey)),
                        .column = std::stoll(GetPayloadOrEmpty(error, kColumnKey)),
                        .excerpt = GetPayloadOrEmpty(error, kExcerptKey)};
}

absl::Status AddNote(absl::Status error, std::string_view note) {
  SetPayload(error, kNotesKey,
             GetPayloadOrEmpty(error, kNotesKey) + EscapeControlCharacters(note) + '\n');
  return error;
}

std::vector<std::string> GetNotes(const absl::Status& error) {
  return absl::StrSplit(GetPayloadOrEmpty(error, kNotesKey), '\n', absl::SkipEmpty());
}

absl::Status MakePreformattedError(std::string_view diagnostic) {
  absl::Status error = absl::InvalidArgumentError(std::string(diagnostic));
  SetPayload(error, kPreformattedKey, "");
  return error;
}

bool IsPreformatted(const absl::Status& error) {
  return error.GetPayload(kPreformattedKey).has_value();
}

}  // namespace tessera
