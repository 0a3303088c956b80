// Formats what `tessera jobs ID` shows about a job.
#pragma once

#include "coordinator/execution/frame_states.h"
#include "coordinator/store/records.h"
#include "proto/job.pb.h"

namespace tessera::execution {

// Returns a history without `job` and `actions`. Workers are in order of decreasing share, and
// failures in the order of their first frames.
proto::JobHistory MakeJobHistory(const FrameStates& states, const proto::SourceBundle& bundle,
                                 const store::UsageByWorkerName& usage);

}  // namespace tessera::execution
