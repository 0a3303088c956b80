// Prevents `wait` from reverting newer images. `wait` sets the modification time of each image to
// the submission time of its job, so file times order the jobs, in whichever order they are
// fetched.
#pragma once

#include <absl/time/time.h>

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "proto/job.pb.h"

namespace tessera::output {

// Bounds on a job's submission time, by this host's clock. They are the start and the end of the
// call that returned the job's age, minus that age. Files get `earliest` and are compared with
// `latest`, so that a job never conflicts with a file from an earlier `wait` for the same job.
struct SubmissionTime {
  absl::Time earliest;
  absl::Time latest;
};

class ConflictDetector {
 public:
  explicit ConflictDetector(SubmissionTime submission_time) : submission_time_(submission_time) {}

  // Returns true, and records a conflict, if `path` is an intact image that differs from `image`
  // and is dated after the submission.
  bool DetectConflict(const proto::ImageBegin& image, const std::filesystem::path& path);
  // Sets the modification time of a fetched file to the submission time.
  void SetFileTime(const std::filesystem::path& path) const;
  // Records that `path` now contains `image`. If an earlier job rendered the same image, its
  // modification time advances to this job's submission time.
  void RecordImage(const proto::ImageBegin& image, const std::filesystem::path& path);

  const std::set<std::string>& conflicting_paths() const { return conflicting_paths_; }

 private:
  const SubmissionTime submission_time_;
  // Files that contain an image of this job, but whose time is after `submission_time_`, as when a
  // later job rendered it too. A later image of this job with the same path may replace them.
  std::map<std::string, std::string> job_digests_by_path_;
  std::set<std::string> conflicting_paths_;
};

}  // namespace tessera::output
