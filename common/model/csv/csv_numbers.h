// Parses the numbers of a spreadsheet, whose decimal separator may be a point or a comma.
#pragma once

#include <optional>
#include <string_view>

namespace tessera::model {

// The values of one cell under each convention. Each is absent if the cell is no finite number
// there.
struct CellValues {
  std::optional<double> with_decimal_point;  // as in 1,234.5
  std::optional<double> with_decimal_comma;  // as in 1.234,5
};

// Also accepts surrounding spaces, a typographic minus, and spaces or apostrophes between groups of
// three digits.
CellValues ParseCell(std::string_view cell);

}  // namespace tessera::model
