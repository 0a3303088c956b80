#include "coordinator/client/frame_failure_log.h"

#include <fmt/format.h>

#include "common/system/exit_code.h"

namespace tessera::client {
namespace {

constexpr size_t kMaxPrintedErrors = 20;
constexpr size_t kMaxListedRanges = 20;

std::string FormatFrames(const std::set<int64_t>& frame_numbers) {
  std::vector<std::string> ranges;
  for (auto next = frame_numbers.begin(); next != frame_numbers.end();) {
    if (ranges.size() == kMaxListedRanges) {
      ranges.emplace_back("...");
      break;
    }
    const int64_t first = *next;
    int64_t last = first;
    for (++next; next != frame_numbers.end() && *next == last + 1; ++next) ++last;
    ranges.push_back(first == last ? fmt::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return fmt::to_string(fmt::join(ranges, ","));
}

}  // namespace

bool FrameFailureLog::AddFailure(int64_t frame_number, const absl::Status& error) {
  frame_numbers_.insert(frame_number);
  const std::string text = sys::FormatErrorMessage("tessera", error);
  const std::string first_line = text.substr(0, text.find('\n'));
  if (errors_.size() == kMaxPrintedErrors && !errors_.contains(first_line)) return false;
  const auto [entry, is_new] = errors_.try_emplace(first_line, PrintedError{frame_number, {}});
  entry->second.frame_numbers.insert(frame_number);
  return is_new;
}

std::vector<std::string> FrameFailureLog::FormatRepeatedErrors() const {
  std::vector<std::string> lines;
  for (const auto& [first_line, error] : errors_) {
    if (error.frame_numbers.size() == 1) continue;
    lines.push_back(fmt::format("tessera: note: the error of frame {} occurs in frames {}",
                                error.printed_frame_number, FormatFrames(error.frame_numbers)));
  }
  return lines;
}

std::string FrameFailureLog::FormatFailedFrames() const { return FormatFrames(frame_numbers_); }

}  // namespace tessera::client
