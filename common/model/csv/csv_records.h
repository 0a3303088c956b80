// Splits delimited text into records, with libcsv.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace tessera::model {

struct CsvRecord {
  size_t row_number = 0;           // from 1, as a spreadsheet shows it
  std::vector<std::string> cells;  // without trailing empty ones
};

// Calls `visit` with each record that has a non-empty cell, until it returns false. The lines of
// `text` must end with LF. Fails if a quote is not closed.
absl::Status VisitCsvRecords(std::string_view text, char delimiter,
                             absl::FunctionRef<bool(const CsvRecord&)> visit);

}  // namespace tessera::model
