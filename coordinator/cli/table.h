// Prints a listing, as columns of text or as JSON.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "common/base/escape.h"
#include "common/base/standard_streams.h"
#include "common/rpc/json.h"

namespace tessera::cli {

// All rows have the same number of cells. The first row has the column headings.
using Table = std::vector<std::vector<std::string>>;

inline void PrintTable(Table table) {
  std::vector<size_t> widths(table.front().size() - 1);
  for (std::vector<std::string>& row : table) {
    // Escape first, because it changes the width of a cell.
    for (std::string& cell : row) cell = EscapeControlCharacters(cell);
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const std::vector<std::string>& row : table) {
    std::string line;
    for (size_t i = 0; i < widths.size(); ++i) line += fmt::format("{:<{}}  ", row[i], widths[i]);
    line += row.back();
    PrintResultLine(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

inline void PrintJson(const google::protobuf::Message& message) {
  const std::string json = rpc::ToJson(message);
  PrintMultilineResult(json.substr(0, json.find_last_not_of('\n') + 1));
}

}  // namespace tessera::cli
