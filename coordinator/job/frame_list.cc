#include "coordinator/job/frame_list.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <iterator>
#include <optional>
#include <string>

#include "common/base/escape.h"

namespace tessera::job {
namespace {

struct Range {
  int64_t first;
  int64_t step;
  int64_t count;
};

// Consumes `prefix` and the integer after it from the start of `text`. An integer that overflows is
// returned as INT64_MAX.
std::optional<int64_t> ConsumeInteger(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin() + prefix.size(), text.end(), value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  text = {end, text.end()};
  return error == std::errc() ? std::max(value, -INT64_MAX) : INT64_MAX;
}

absl::StatusOr<Range> ParseRange(const std::string& range_text) {
  const std::string escaped_text = EscapeControlCharacters(range_text);
  if (range_text.find(':') != std::string::npos) {
    return InvalidArgumentError("`:` in \"{}\" is ambiguous; write FIRST-LAST, or FIRST-LASTxSTEP",
                                escaped_text);
  }
  if (std::ranges::any_of(range_text, absl::ascii_isspace)) {
    return InvalidArgumentError("\"{}\" has a space; write 1-10 for a range, or 1,10 for a list",
                                escaped_text);
  }
  std::string_view text = range_text;
  const std::optional<int64_t> first = ConsumeInteger(text, "");
  const std::optional<int64_t> last = ConsumeInteger(text, "-");
  const int64_t step = last ? ConsumeInteger(text, "x").value_or(1) : 1;
  if (!first || !text.empty()) {
    return InvalidArgumentError(
        "expected frames such as 7, 1-100, 1-100x5 or 1,5,9, but found \"{}\"", escaped_text);
  }
  if (step < 1) {
    return InvalidArgumentError("the step in \"{}\" must be 1 or more; 10-1 runs in reverse",
                                escaped_text);
  }
  if (std::abs(*first) > kMaxFrameNumber || std::abs(last.value_or(0)) > kMaxFrameNumber) {
    return InvalidArgumentError("\"{}\" exceeds the limit of {} for a frame number", escaped_text,
                                kMaxFrameNumber);
  }
  const int64_t distance = last.value_or(*first) - *first;
  return Range{*first, distance < 0 ? -step : step, std::abs(distance) / step + 1};
}

}  // namespace

absl::StatusOr<FrameList> FrameList::Parse(std::string_view text) {
  const bool is_list = text.find(',') != std::string_view::npos;
  FrameList list;
  absl::flat_hash_set<int32_t> seen_frames;
  int64_t frame_count = 0;
  for (const absl::string_view range_text :
       absl::StrSplit(std::string(text.empty() ? "0" : text), ',')) {
    ASSIGN_OR_RETURN(const Range range,
                     ParseRange(std::string(absl::StripAsciiWhitespace(range_text))));
    frame_count += range.count;
    if (frame_count > kMaxFrames) {
      return ResourceExhaustedError("the frame list exceeds the limit of {} frames in a job",
                                    kMaxFrames);
    }
    for (int64_t i = 0; i < range.count; ++i) {
      const int64_t frame = range.first + i * range.step;
      if (!is_list || seen_frames.insert(static_cast<int32_t>(frame)).second) list.Append(frame);
    }
  }
  return list;
}

void FrameList::Append(int64_t frame) {
  if (!ranges_.empty() && ranges_.back().frame_count == 1) {
    ranges_.back().step = frame - ranges_.back().first_frame;
  }
  if (ranges_.empty() ||
      frame != ranges_.back().first_frame + ranges_.back().frame_count * ranges_.back().step) {
    ranges_.push_back({size_, frame, 1, 0});
  }
  ++ranges_.back().frame_count;
  ++size_;
}

int64_t FrameList::operator[](uint32_t index) const {
  const FrameRange& range =
      *std::prev(std::ranges::upper_bound(ranges_, index, {}, &FrameRange::first_index));
  return range.first_frame + (index - range.first_index) * range.step;
}

bool FrameList::Contains(int64_t frame) const {
  return std::ranges::any_of(ranges_, [&](const FrameRange& range) {
    const auto [steps, remainder] = std::div(frame - range.first_frame, range.step);
    return remainder == 0 && steps >= 0 && steps < range.frame_count;
  });
}

std::string FormatFrames(const FrameList& frames, const IntervalSet& indices) {
  std::vector<int64_t> numbers;
  for (const auto& [begin, end] : indices.intervals()) {
    for (uint32_t index = begin; index < std::min(end, frames.size()); ++index) {
      numbers.push_back(frames[index]);
    }
  }
  std::string text;
  for (size_t first = 0; first < numbers.size(); ++first) {
    text += fmt::format("{}{}", first == 0 ? "" : ",", numbers[first]);
    if (first + 1 == numbers.size()) break;
    const int64_t step = numbers[first + 1] - numbers[first];
    size_t last = first + 1;
    while (last + 1 < numbers.size() && numbers[last + 1] - numbers[last] == step) ++last;
    if (std::abs(step) > 1 && last < first + 2) continue;
    text += fmt::format("-{}", numbers[last]);
    if (std::abs(step) > 1) text += fmt::format("x{}", std::abs(step));
    first = last;
  }
  return text;
}

}  // namespace tessera::job
