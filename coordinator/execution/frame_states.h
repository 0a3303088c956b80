// The state of each frame of a job, and the job's diagnostics.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "coordinator/job/frame_list.h"
#include "coordinator/job/interval_set.h"
#include "proto/job.pb.h"

namespace tessera::execution {

struct FrameStates {
  // Frames with further distinct messages are grouped under one that says so.
  static constexpr size_t kMaxErrorMessages = 1000;
  static constexpr size_t kMaxWarnings = 1000;

  proto::JobOptions options;
  job::FrameList frames;
  job::IntervalSet ended_frames;
  job::IntervalSet failed_frames;
  std::map<std::string, job::IntervalSet> failed_frames_by_message;
  std::vector<std::string> warnings;

  // Records a FrameEnd or a warning, and ignores other events. Idempotent.
  void RecordEvent(const proto::JobEvent& event) {
    if (event.has_warning() && warnings.size() < kMaxWarnings &&
        std::ranges::count(warnings, event.warning()) == 0) {
      warnings.push_back(event.warning());
    }
    if (!event.has_frame_end()) return;
    const proto::FrameEnd& frame_end = event.frame_end();
    ended_frames.Insert(frame_end.frame_index());
    if (frame_end.status_code() == 0 || !failed_frames.Insert(frame_end.frame_index())) return;
    const bool has_capacity = failed_frames_by_message.size() < kMaxErrorMessages ||
                              failed_frames_by_message.contains(frame_end.error_message());
    failed_frames_by_message[has_capacity ? frame_end.error_message()
                                          : "other errors, with too many distinct messages to list"]
        .Insert(frame_end.frame_index());
  }
};

}  // namespace tessera::execution
