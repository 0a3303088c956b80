// Summarizes the states of a job's frames in at most kMaxTimelineCells cells.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "coordinator/execution/frame_states.h"

namespace tessera::web {

inline constexpr uint32_t kMaxTimelineCells = 400;

struct FrameTimeline {
  // One character per cell: 'f' if any of its frames failed; otherwise 'd' if all are done; 'r' if
  // the job is active and has started any of them; otherwise 'q' for queued.
  std::string cell_states;
  // The index of each cell's first failed frame, or else of its first frame.
  std::vector<uint32_t> cell_frame_indices;
};

// `active_frames` has the indices of the frames that are being rendered.
FrameTimeline MakeFrameTimeline(const execution::FrameStates& states, bool is_job_active,
                                std::span<const uint32_t> active_frames);

}  // namespace tessera::web
