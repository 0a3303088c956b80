// Reads numeric columns from CSV and TSV files, as spreadsheets and scripts write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace tessera::model {

// Returns the numbers below the header `column_name`, which is matched without regard to letter
// case and spaces. Errors name the file as `file_name`, with the row and the column.
absl::StatusOr<std::vector<double>> ReadCsvColumn(const std::string& file_name,
                                                  std::string_view contents,
                                                  std::string_view column_name);

}  // namespace tessera::model
