#include "common/model/csv/csv_records.h"

#include <absl/cleanup/cleanup.h>
#include <csv.h>

#include <algorithm>

namespace tessera::model {
namespace {

struct ParserState {
  absl::FunctionRef<bool(const CsvRecord&)> visit;
  CsvRecord record = {1};
  bool is_stopped = false;
};

void HandleCell(void* text, size_t size, void* context) {
  std::string& cell = static_cast<ParserState*>(context)->record.cells.emplace_back();
  if (size > 0) cell.assign(static_cast<const char*>(text), size);
}

void HandleRecordEnd(int /*terminator*/, void* context) {
  auto& [visit, record, is_stopped] = *static_cast<ParserState*>(context);
  while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
  if (!is_stopped && !record.cells.empty()) is_stopped = !visit(record);
  record.cells.clear();
  ++record.row_number;
}

}  // namespace

absl::Status VisitCsvRecords(std::string_view text, char delimiter,
                             absl::FunctionRef<bool(const CsvRecord&)> visit) {
  csv_parser parser;
  TESSERA_CHECK(csv_init(&parser, CSV_REPALL_NL) == 0);
  const absl::Cleanup free_parser = [&] { csv_free(&parser); };
  csv_set_delim(&parser, delimiter);
  // The buffer of a cell grows by this much at a time.
  csv_set_blk_size(&parser, std::max<size_t>(text.size() / 64, 1024));
  ParserState state = {visit};
  constexpr size_t kChunkBytes = 4096;
  for (size_t offset = 0; offset < text.size() && !state.is_stopped; offset += kChunkBytes) {
    const std::string_view chunk = text.substr(offset, kChunkBytes);
    if (csv_parse(&parser, chunk.data(), chunk.size(), HandleCell, HandleRecordEnd, &state) <
        chunk.size()) {
      return ResourceExhaustedError("{}", csv_strerror(csv_error(&parser)));
    }
  }
  // Only the end is strict, so that a quote inside a cell is text.
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  if (state.is_stopped || csv_fini(&parser, HandleCell, HandleRecordEnd, &state) == 0) {
    return absl::OkStatus();
  }
  return InvalidArgumentError("row {} opens a quote that is not closed", state.record.row_number);
}

}  // namespace tessera::model
