// Owns the text of a program's source files, and maps a SourceOffset to a SourceLocation.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/diagnostic.h"
#include "common/base/status.h"
#include "common/gml/vm/bytecode.h"

namespace tessera::gml {

struct SourceFile {
  std::string name;
  std::string text;
  SourceOffset start_offset = 0;
  bool is_library = false;  // whether `text` is that of the built-in std.ins
  // For each fixed-size block of `text`, the number of newlines before it.
  std::vector<int64_t> newlines_before_block = {0};
};

class SourceManager {
 public:
  // Stores `text` after text::NormalizeText. The returned reference remains valid as files are
  // added.
  const SourceFile& AddFile(std::string name, std::string text);

  // Records a cpp line marker at `marker_offset`: the next line is reported as `line` of file
  // `name`.
  void AddLineMarker(SourceOffset marker_offset, std::string name, int64_t line);

  SourceLocation GetLocation(SourceOffset source_offset) const;
  const SourceFile& FindFile(SourceOffset source_offset) const;
  bool has_line_markers() const { return !line_markers_.empty(); }
  // Returns the total size of the files.
  size_t GetMemoryBytes() const {
    return files_.empty() ? 0 : files_.back().start_offset + files_.back().text.size();
  }

 private:
  struct LineMarker {
    std::string name;
    int64_t line;
  };

  std::deque<SourceFile> files_;
  std::map<SourceOffset, LineMarker> line_markers_;
};

}  // namespace tessera::gml
