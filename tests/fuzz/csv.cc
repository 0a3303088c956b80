// Fuzzes the CSV reader, which looks for the column "x".

#include <algorithm>
#include <cmath>
#include <string>

#include "common/model/csv_column.h"
#include "tests/fuzz/target.h"

namespace tessera::fuzz {
namespace {

void FuzzCsv(const std::string& text) {
  const auto values = model::ReadCsvColumn("a.csv", text, "x");
  if (!values.ok()) return CheckErrorMessage(GetMessage(values.status()));
  TESSERA_CHECK(std::ranges::all_of(*values, [](double value) { return std::isfinite(value); }));
}

}  // namespace
}  // namespace tessera::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tessera::fuzz::FuzzCsv(tessera::fuzz::AsString(data, size));
  return 0;
}
