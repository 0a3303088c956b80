#include "common/gml/frontend/source_manager.h"

#include <algorithm>
#include <iterator>

#include "common/base/escape.h"
#include "common/gml/frontend/standard_library.h"
#include "common/text/encoding.h"

namespace tessera::gml {
namespace {

// The maximum length of an excerpt on each side of the caret.
constexpr size_t kMaxExcerptBytes = 100;
constexpr size_t kBlockBytes = 1 << 16;

bool IsLeadByte(char byte) { return (byte & 0xC0) != 0x80; }

// Scans at most one block, because the location of every `render` call is computed.
int64_t CountNewlinesBefore(const SourceFile& file, size_t offset) {
  const size_t block_index = offset / kBlockBytes;
  const std::string_view block_prefix =
      std::string_view(file.text).substr(block_index * kBlockBytes, offset % kBlockBytes);
  return file.newlines_before_block[block_index] + std::ranges::count(block_prefix, '\n');
}

std::string FormatExcerpt(std::string_view line, size_t offset) {
  size_t begin = offset - std::min(offset, kMaxExcerptBytes);
  size_t end = std::min(line.size(), offset + kMaxExcerptBytes);
  while (begin < offset && !IsLeadByte(line[begin])) ++begin;
  while (end > offset && end < line.size() && !IsLeadByte(line[end])) --end;

  std::string indent;
  for (const char byte : EscapeMultilineText(line.substr(begin, offset - begin))) {
    if (IsLeadByte(byte)) indent += byte == '\t' ? '\t' : ' ';
  }
  return fmt::format("  {}\n  {}^", EscapeMultilineText(line.substr(begin, end - begin)), indent);
}

}  // namespace

const SourceFile& SourceManager::AddFile(std::string name, std::string text) {
  text::NormalizeText(text);
  // The one-byte gap gives the end of each file a distinct SourceOffset.
  const size_t start =
      files_.empty() ? 0 : files_.back().start_offset + files_.back().text.size() + 1;
  files_.push_back({std::move(name), std::move(text), static_cast<SourceOffset>(start)});
  SourceFile& file = files_.back();
  file.is_library = file.text == GetStandardLibrarySource();
  for (size_t end = kBlockBytes; end <= file.text.size(); end += kBlockBytes) {
    file.newlines_before_block.push_back(CountNewlinesBefore(file, end - 1) +
                                         (file.text[end - 1] == '\n' ? 1 : 0));
  }
  return file;
}

void SourceManager::AddLineMarker(SourceOffset marker_offset, std::string name, int64_t line) {
  line_markers_[marker_offset] = {std::move(name), line};
}

const SourceFile& SourceManager::FindFile(SourceOffset source_offset) const {
  return *std::prev(std::ranges::upper_bound(files_, source_offset, {}, &SourceFile::start_offset));
}

SourceLocation SourceManager::GetLocation(SourceOffset source_offset) const {
  const SourceFile& file = FindFile(source_offset);
  const std::string_view text = file.text;
  const size_t offset = source_offset - file.start_offset;
  const size_t line_start = text.substr(0, offset).rfind('\n') + 1;

  std::string_view name = file.name;
  int64_t line = 1;
  size_t base_offset = 0;
  if (const auto marker =
          std::make_reverse_iterator(line_markers_.lower_bound(file.start_offset + line_start));
      marker != line_markers_.rend() && marker->first >= file.start_offset) {
    name = marker->second.name;
    line = marker->second.line - 1;
    base_offset = marker->first - file.start_offset;
  }
  line += CountNewlinesBefore(file, offset) - CountNewlinesBefore(file, base_offset);

  const std::string_view line_text = text.substr(line_start, text.find('\n', offset) - line_start);
  const size_t offset_in_line = offset - line_start;
  return {std::string(name), line,
          std::ranges::count_if(line_text.substr(0, offset_in_line), IsLeadByte) + 1,
          FormatExcerpt(line_text, offset_in_line)};
}

}  // namespace tessera::gml
