#include "coordinator/web/dashboard/frame_timeline.h"

#include <algorithm>

namespace tessera::web {
namespace {

// Returns the smallest element of `set` that is at least `index`, or UINT32_MAX if there is none.
uint32_t FindNextPresent(const job::IntervalSet& set, uint32_t index) {
  if (set.Contains(index)) return index;
  const auto interval = set.intervals().upper_bound(index);
  return interval == set.intervals().end() ? UINT32_MAX : interval->first;
}

}  // namespace

FrameTimeline MakeFrameTimeline(const execution::FrameStates& states, bool is_job_active,
                                std::span<const uint32_t> active_frames) {
  job::IntervalSet active_set;
  for (const uint32_t index : active_frames) active_set.Insert(index);
  const uint64_t frame_count = states.frames.size();
  const uint64_t cell_count = std::min<uint64_t>(frame_count, kMaxTimelineCells);
  FrameTimeline timeline;
  for (uint64_t cell = 0; cell < cell_count; ++cell) {
    const auto begin = static_cast<uint32_t>(cell * frame_count / cell_count);
    const auto end = static_cast<uint32_t>((cell + 1) * frame_count / cell_count);
    const uint32_t first_failed = FindNextPresent(states.failed_frames, begin);
    const bool is_started = std::min(FindNextPresent(states.ended_frames, begin),
                                     FindNextPresent(active_set, begin)) < end;
    char state = is_started && is_job_active ? 'r' : 'q';
    if (states.ended_frames.FindNextAbsent(begin) >= end) state = 'd';
    timeline.cell_states += first_failed < end ? 'f' : state;
    timeline.cell_frame_indices.push_back(first_failed < end ? first_failed : begin);
  }
  return timeline;
}

}  // namespace tessera::web
