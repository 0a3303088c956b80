// The state transitions of a job:
//
//   running <-> paused
//   running or paused -> done, failed or cancelled
//   failed or cancelled -> running, on a retry
//   done -> running, to render lost images again
#pragma once

#include <string>

#include "common/base/status.h"
#include "coordinator/job/user.h"
#include "coordinator/store/records.h"
#include "proto/job.pb.h"

namespace tessera::execution {

// Returns `record` as it is after `user` gives `command`, or an error if the job's state does not
// allow the command. Pausing, resuming and cancelling are idempotent.
absl::StatusOr<store::JobRecord> GetRecordAfterCommand(const job::User& user,
                                                       const proto::JobCommand& command,
                                                       store::JobRecord record,
                                                       bool has_lost_frames);

// Returns what `command` does to a job, as in "paused".
std::string DescribeCommand(const proto::JobCommand& command);

}  // namespace tessera::execution
