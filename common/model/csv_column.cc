#include "common/model/csv_column.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "common/base/escape.h"
#include "common/model/csv/csv_numbers.h"
#include "common/model/csv/csv_records.h"
#include "common/model/formats/text_scanner.h"
#include "common/text/encoding.h"

namespace tessera::model {
namespace {

// The header is among this many records at the start of the file.
constexpr int kMaxHeaderSearchRecords = 200;

// Removes letter case, spaces, and the "#" that NumPy writes before a header.
std::string NormalizeName(std::string_view name) {
  if (name.size() > 1 && name.starts_with('#')) name.remove_prefix(1);
  std::string normalized;
  while (!name.empty()) {
    const size_t space_length = text::GetUnicodeSpaceLength(name);
    if (space_length == 0 && !absl::ascii_isspace(name.front())) {
      normalized += absl::ascii_tolower(name.front());
    }
    name.remove_prefix(std::max<size_t>(space_length, 1));
  }
  return normalized;
}

// Returns the indices of the `cells` that equal `name`, or else of those that equal it loosely.
std::vector<size_t> FindName(const std::vector<std::string>& cells, std::string_view name) {
  const std::string normalized = NormalizeName(name);
  std::vector<size_t> exact_indices;
  std::vector<size_t> loose_indices;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] == name) exact_indices.push_back(i);
    if (NormalizeName(cells[i]) == normalized) loose_indices.push_back(i);
  }
  return exact_indices.empty() ? loose_indices : exact_indices;
}

bool IsTotalLabel(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  const std::string name = NormalizeName(cell);
  return name == "total" || name == "totals" || name == "grandtotal" || name == "sum";
}

struct Header {
  CsvRecord record;
  char delimiter = 0;
  size_t column_index = 0;
};

std::string FormatNames(const std::vector<std::string>& names) {
  constexpr size_t kMaxListedNames = 20;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kMaxListedNames); ++i) {
    text += (i == 0 ? "" : ", ") + QuoteExcerpt(names[i]);
  }
  return names.size() > kMaxListedNames ? text + ", ..." : text;
}

// A title or a note may contain the name too, so the header is the first of the widest records that
// contain it, under any delimiter. For a single column that is a tab, which splits no decimal
// comma.
absl::StatusOr<Header> FindHeader(std::string_view text, std::string_view column_name) {
  Header header;
  CsvRecord widest_record;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    int record_count = 0;
    // Quotes may be unbalanced under the wrong delimiter.
    VisitCsvRecords(text, delimiter, [&](const CsvRecord& record) {
      const size_t width = record.cells.size();
      const bool is_data = ParseCell(record.cells.back()).with_decimal_point.has_value();
      if (width > widest_record.cells.size() && (!is_data || widest_record.cells.empty())) {
        widest_record = record;
      }
      if (width > header.record.cells.size() && !FindName(record.cells, column_name).empty()) {
        header = {record, delimiter};
      }
      return ++record_count < kMaxHeaderSearchRecords;
    }).IgnoreError();
  }
  if (widest_record.cells.empty()) return InvalidArgumentError("the file has no rows");
  if (header.delimiter == 0) {
    return InvalidArgumentError("no header has that name; row {} has {}", widest_record.row_number,
                                FormatNames(widest_record.cells));
  }
  const std::vector<size_t> indices = FindName(header.record.cells, column_name);
  if (indices.size() > 1) {
    return InvalidArgumentError("columns {} and {} of row {} both have that name", indices[0] + 1,
                                indices[1] + 1, header.record.row_number);
  }
  header.column_index = indices[0];
  return header;
}

// The first row with a number that only one of the conventions accepts, or 0.
struct SeparatorEvidence {
  void Add(const CellValues& values, size_t row_number) {
    if (values.with_decimal_point.has_value() == values.with_decimal_comma.has_value()) return;
    size_t& first_row = values.with_decimal_point ? decimal_point_row : decimal_comma_row;
    if (first_row == 0) first_row = row_number;
  }
  bool is_decisive() const { return (decimal_point_row == 0) != (decimal_comma_row == 0); }

  size_t decimal_point_row = 0;
  size_t decimal_comma_row = 0;
};

class ColumnReader {
 public:
  ColumnReader(std::string_view text, Header header) : text_(text), header_(std::move(header)) {}

  absl::StatusOr<std::vector<double>> Read() {
    RETURN_IF_ERROR(VisitDataRecords([&](const CsvRecord& record) { return AddRecord(record); }));
    if (total_row_ != 0) {
      return InvalidArgumentError(
          "row {} is labeled as a total; delete it, or change its first cell if it is data",
          total_row_);
    }
    if (evidence_.decimal_point_row != 0 && evidence_.decimal_comma_row != 0) {
      return InvalidArgumentError("row {} has a decimal point, but row {} has a decimal comma",
                                  evidence_.decimal_point_row, evidence_.decimal_comma_row);
    }
    ASSIGN_OR_RETURN(const bool has_decimal_comma, HasDecimalComma());
    return std::move(has_decimal_comma ? decimal_comma_values_ : decimal_point_values_);
  }

 private:
  template <typename Function>
  absl::Status VisitDataRecords(const Function& visit) const {
    absl::Status status;
    RETURN_IF_ERROR(VisitCsvRecords(text_, header_.delimiter, [&](const CsvRecord& record) {
      // A first cell such as "#12" or "#FF0000" is data.
      const bool is_comment = record.cells[0].starts_with("# ") || record.cells[0] == "#";
      if (record.row_number > header_.record.row_number && !is_comment) status = visit(record);
      return status.ok();
    }));
    return status;
  }

  absl::Status AddRecord(const CsvRecord& record) {
    const size_t column_count = header_.record.cells.size();
    if (record.cells.size() > column_count) {
      return InvalidArgumentError("row {} has {} cells, but the header in row {} has {}",
                                  record.row_number, record.cells.size(), header_.record.row_number,
                                  column_count);
    }
    std::string_view cell;
    if (header_.column_index < record.cells.size()) cell = record.cells[header_.column_index];
    const CellValues values = ParseCell(cell);
    const auto describe_cell = [&] {
      return fmt::format("row {}, column {} is {}", record.row_number, header_.column_index + 1,
                         cell.empty() ? "empty" : QuoteExcerpt(cell));
    };
    if (!values.with_decimal_point && !values.with_decimal_comma) {
      return InvalidArgumentError("{}, which is not a number", describe_cell());
    }
    if (ambiguous_cell_.empty() && values.with_decimal_point != values.with_decimal_comma) {
      ambiguous_cell_ = describe_cell();
      ambiguous_cell_has_comma_ = cell.find(',') != std::string_view::npos;
    }
    evidence_.Add(values, record.row_number);
    total_row_ = IsTotalLabel(record.cells[0]) ? record.row_number : 0;
    decimal_point_values_.push_back(values.with_decimal_point.value_or(0));
    decimal_comma_values_.push_back(values.with_decimal_comma.value_or(0));
    return absl::OkStatus();
  }

  // A cell such as 1.234 fits both conventions. The rest of the column decides, or else the rest of
  // the file, or else the convention of the delimiter if it makes the cell a fraction.
  absl::StatusOr<bool> HasDecimalComma() const {
    if (evidence_.is_decisive() || ambiguous_cell_.empty()) return evidence_.decimal_comma_row != 0;
    SeparatorEvidence file_evidence;
    RETURN_IF_ERROR(VisitDataRecords([&](const CsvRecord& record) {
      for (const std::string& cell : record.cells)
        file_evidence.Add(ParseCell(cell), record.row_number);
      return absl::OkStatus();
    }));
    if (file_evidence.is_decisive()) return file_evidence.decimal_comma_row != 0;
    const bool expects_decimal_comma = header_.delimiter == ';';
    if (ambiguous_cell_has_comma_ == expects_decimal_comma) return expects_decimal_comma;
    return InvalidArgumentError(
        "{}, whose separator could mark either decimals or thousands; write it without a thousands "
        "separator, or with another number of decimals",
        ambiguous_cell_);
  }

  const std::string_view text_;
  const Header header_;
  std::vector<double> decimal_point_values_;
  std::vector<double> decimal_comma_values_;
  SeparatorEvidence evidence_;
  size_t total_row_ = 0;  // the last row if it is labeled as a total, and otherwise 0
  // Describes the first cell whose value depends on the convention.
  std::string ambiguous_cell_;
  bool ambiguous_cell_has_comma_ = false;
};

absl::StatusOr<std::vector<double>> ReadColumn(std::string_view contents,
                                               std::string_view column_name) {
  if (text::IsUtf16(contents)) return absl::InvalidArgumentError(text::kNotUtf8Message);
  if (contents.starts_with("PK\x03\x04")) {
    return InvalidArgumentError("it is a workbook or an archive; save the sheet as CSV");
  }
  std::string text(contents);
  text::NormalizeText(text);
  ASSIGN_OR_RETURN(Header header, FindHeader(text, column_name));
  return ColumnReader(text, std::move(header)).Read();
}

}  // namespace

absl::StatusOr<std::vector<double>> ReadCsvColumn(const std::string& file_name,
                                                  std::string_view contents,
                                                  std::string_view column_name) {
  absl::StatusOr<std::vector<double>> values = ReadColumn(contents, column_name);
  if (values.ok()) return values;
  // The cause may quote the file.
  const std::string message = fmt::format(R"(cannot read the column "{}" of "{}": {})", column_name,
                                          file_name, std::string(values.status().message()));
  return ReplaceMessage(values.status(), EscapeControlCharacters(message));
}

}  // namespace tessera::model
