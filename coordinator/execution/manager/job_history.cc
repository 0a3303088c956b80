#include "coordinator/execution/manager/job_history.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/execution/job_entry.h"

namespace tessera::execution {
namespace {

// Adds a NAME=VALUE for each field of `options` that is set, by flattening its text format, so that
// no option can be missing.
void AddOptions(const proto::JobOptions& options, proto::JobHistory& history) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  printer.PrintToString(options, &text);
  std::vector<std::string> prefixes;
  for (absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    line = absl::StripAsciiWhitespace(line);
    if (line == "}") {
      prefixes.pop_back();
    } else if (absl::ConsumeSuffix(&line, " {")) {
      // The top-level messages only group the options.
      prefixes.push_back(prefixes.empty() ? "" : std::string(line) + ".");
    } else {
      const std::pair<std::string, std::string> field =
          absl::StrSplit(line, absl::MaxSplits(": ", 1));
      history.add_options(
          ToValidUtf8(absl::StrJoin(prefixes, "") + field.first + "=" + field.second));
    }
  }
}

}  // namespace

proto::JobHistory MakeJobHistory(const FrameStates& states, const proto::SourceBundle& bundle,
                                 const store::UsageByWorkerName& usage) {
  proto::JobHistory history;
  AddOptions(states.options, history);
  for (const std::string& define : bundle.defines()) {
    history.add_options(ToValidUtf8("define=" + define));
  }

  for (const auto& [name, worker_usage] : usage) {
    proto::JobHistory::WorkerShare& share = *history.add_workers();
    share.set_name(ToValidUtf8(name));
    share.set_cpu_seconds(worker_usage.thread_seconds);
    share.set_pixels(static_cast<double>(worker_usage.pixel_count));
    history.set_cpu_seconds(history.cpu_seconds() + worker_usage.thread_seconds);
  }
  std::sort(history.mutable_workers()->pointer_begin(), history.mutable_workers()->pointer_end(),
            [](const auto* a, const auto* b) { return a->cpu_seconds() > b->cpu_seconds(); });

  for (const std::string& warning : states.warnings) history.add_warnings(ToValidUtf8(warning));
  std::map<uint32_t, proto::JobHistory::Failure> failures_by_first_index;
  for (const auto& [message, frame_indices] : states.failed_frames_by_message) {
    proto::JobHistory::Failure& failure =
        failures_by_first_index[frame_indices.intervals().begin()->first];
    failure.set_frames(job::FormatFrames(states.frames, frame_indices));
    failure.set_frame_count(frame_indices.size());
    failure.set_message(ToValidUtf8(message));
  }
  for (auto& [index, failure] : failures_by_first_index) {
    *history.add_failures() = std::move(failure);
  }
  return history;
}

}  // namespace tessera::execution
