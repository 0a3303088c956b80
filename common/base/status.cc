#include "common/base/status.h"

#include <absl/strings/cord.h>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "common/base/diagnostic.h"

namespace tessera {
namespace internal {

absl::Status MakeSystemError(int error_number, std::string_view context) {
  absl::StatusCode code = absl::ErrnoToStatusCode(error_number);
  if (code == absl::StatusCode::kUnavailable) code = absl::StatusCode::kFailedPrecondition;
  if (code == absl::StatusCode::kOk) code = absl::StatusCode::kUnknown;
  return {code, fmt::format("{}: {}", context, std::generic_category().message(error_number))};
}

void FailCheck(const char* condition, std::source_location location) {
  fmt::print(stderr, "{}:{}: a bug in Tessera: check failed: {}\n", location.file_name(),
             location.line(), condition);
  std::abort();
}

}  // namespace internal

absl::Status ReplaceMessage(const absl::Status& status, std::string_view message) {
  absl::Status result(status.code(), std::string(message));
  status.ForEachPayload(
      [&](absl::string_view key, const absl::Cord& payload) { result.SetPayload(key, payload); });
  return result;
}

std::string GetMessage(const absl::Status& status) {
  std::string text(status.message());
  if (const std::optional<SourceLocation> location = GetLocation(status)) {
    text = location->FormatDiagnostic("error", text);
  }
  for (const std::string& note : GetNotes(status)) text += '\n' + note;
  return text;
}

}  // namespace tessera
