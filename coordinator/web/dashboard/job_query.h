// Selects and orders the jobs that the dashboard shows. The results point into the JobList.
#pragma once

#include <string>
#include <vector>

#include "proto/job.pb.h"

namespace tessera::web {

// Returns the jobs that match each word of `filter`, which must be the job's ID or occur in its
// name, owner, scene or state, in any letter case. The running, paused and queued jobs come first,
// each oldest first, and then the finished jobs, newest first.
std::vector<const proto::JobList::Job*> FilterJobs(const proto::JobList& list,
                                                   const std::string& filter);

// Returns the job to show until the user selects one, or null if `list` is empty. Among the jobs
// that the user can read, if there are any, that is the oldest running job of the highest priority,
// or else the newest job.
const proto::JobList::Job* FindDefaultJob(const proto::JobList& list);

}  // namespace tessera::web
