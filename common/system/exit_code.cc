#include "common/system/exit_code.h"

#include "common/base/diagnostic.h"
#include "common/base/escape.h"
#include "common/base/standard_streams.h"

namespace tessera::sys {

std::string FormatErrorMessage(std::string_view program, const absl::Status& status) {
  if (GetLocation(status) || IsPreformatted(status)) return EscapeMultilineText(GetMessage(status));
  return EscapeControlCharacters(fmt::format("{}: error: {}", program, GetMessage(status)));
}

int ReportStatus(std::string_view program, const absl::Status& status) {
  if (status.ok()) return kExitSuccess;
  PrintDiagnostic(FormatErrorMessage(program, status));
  return kExitFailure;
}

int RunMain(std::string_view program, int (*main_function)(int, char**), int argc, char** argv) {
  IgnoreWriteSignals();
  const int exit_status = main_function(argc, argv);
  const int output_exit_status = ReportStatus(program, GetStandardOutputStatus());
  return exit_status == kExitSuccess ? output_exit_status : exit_status;
}

}  // namespace tessera::sys
