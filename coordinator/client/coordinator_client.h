// The RPCs that a client makes to a coordinator. Each returns kUnavailable if a retry may succeed.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "coordinator/job/events.h"
#include "proto/credentials.pb.h"
#include "proto/job.pb.h"

namespace tessera::client {

// Passes each event of the job in `subscription` to `sink`, until the result event or kStop.
// Returns the status of the RPC; that of the job is in the result event. `sink` may return kSkip
// only if `subscription.acknowledges_images()` is set.
absl::Status WatchJob(const proto::JoinFile& join_file, proto::Subscription subscription,
                      const job::EventSink& sink);

// Returns the ID of the new job.
absl::StatusOr<uint32_t> SubmitJob(const proto::JoinFile& join_file, const proto::Job& job);

// The coordinator measured the job's age between the two times, which are by this host's clock.
struct TimedJobInfo {
  proto::JobInfo info;
  absl::Time request_time;
  absl::Time response_time;
};
absl::StatusOr<TimedJobInfo> GetJobInfo(const proto::JoinFile& join_file, uint32_t job_id);

// Applies `command` to each of `job_ids` in order, and returns the errors of those that rejected
// it.
absl::StatusOr<std::vector<absl::Status>> ControlJobs(const proto::JoinFile& join_file,
                                                      proto::JobCommand command,
                                                      std::span<const uint32_t> job_ids);

absl::StatusOr<proto::JobList> ListJobs(const proto::JoinFile& join_file);
absl::StatusOr<proto::JobHistory> GetJobHistory(const proto::JoinFile& join_file, uint32_t job_id);

absl::StatusOr<proto::WorkerList> ListWorkers(const proto::JoinFile& join_file);
absl::Status DrainWorker(const proto::JoinFile& join_file, const proto::DrainRequest& request);

absl::StatusOr<proto::UserSecret> ControlUser(const proto::JoinFile& join_file,
                                              const proto::UserCommand& command);
absl::StatusOr<proto::UserList> ListUsers(const proto::JoinFile& join_file);
absl::StatusOr<std::string> GetDashboardUrl(const proto::JoinFile& join_file,
                                            const proto::DashboardRequest& request);

// Returns the join file for workers, given the one for clients or for workers. Fails if the
// coordinator's version differs from this program's.
absl::StatusOr<proto::JoinFile> FetchWorkerJoinFile(proto::JoinFile join_file);

}  // namespace tessera::client
