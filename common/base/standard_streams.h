// Standard output and standard error. Results and diagnostics are printed through these functions,
// which append a newline, escape control characters (common/base/escape.h) and are thread-safe.
// Unlike fmt::print, they do not throw when a write fails.
//
// In a program that links this file, each of the descriptors 0, 1 and 2 that is closed at startup
// is reserved before main, so that no file or socket is assigned it.
#pragma once

#include <string_view>

#include "common/base/status.h"

namespace tessera {

// Makes a broken pipe or the file size limit a write error instead of a signal.
void IgnoreWriteSignals();

// Print to standard output. After a failed write they print nothing, so the output has no gaps.
void PrintResultLine(std::string_view line);
void PrintMultilineResult(std::string_view text);

// Returns the error of the first failed write to standard output, if any.
absl::Status GetStandardOutputStatus();

// Prints one or more lines to standard error, and ignores a failed write.
void PrintDiagnostic(std::string_view text);

}  // namespace tessera
