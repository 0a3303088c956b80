// Follows a job for `render`, `wait` and `fetch`: passes its events to an OutputWriter and a
// ConsoleReporter, tracks which frames have ended, and reconnects to the coordinator.
#pragma once

#include <cstdint>
#include <memory>

#include "coordinator/client/console_reporter.h"
#include "coordinator/client/frame_failure_log.h"
#include "coordinator/client/output_options.h"
#include "coordinator/client/output_writer.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/job/interval_set.h"
#include "proto/credentials.pb.h"
#include "proto/job.pb.h"

namespace tessera::client {

class JobWatcher {
 public:
  // Fails if the frame list, the filename pattern or the video options are invalid.
  // `output_options` and `job_options` must outlive the watcher.
  static absl::StatusOr<std::unique_ptr<JobWatcher>> Create(
      const OutputOptions& output_options, const proto::JobOptions& job_options,
      output::OutputPathResolver::PatternOrigin origin);

  job::EventAction HandleEvent(const proto::JobEvent& event);

  // Calls HandleEvent for each event of the job in `subscription`. Once the coordinator has been
  // reached, by this call or before it (`was_connected`), reconnects without a limit and skips the
  // frames that have ended. The job's own status is returned by FinishJob.
  absl::Status WatchWithReconnect(const proto::JoinFile& join_file,
                                  proto::Subscription subscription, bool was_connected);

  // Call it after the last event. If the job succeeded, prints the summary and writes the video;
  // otherwise returns the error.
  absl::Status FinishJob();

  // Instead of the two calls above: writes the images that the submitted job has stored so far,
  // except those of `excluded_frames`, and does not reconnect. Unfinished frames are no error.
  absl::Status FetchSnapshot(const proto::JoinFile& join_file, uint32_t job_id,
                             const job::IntervalSet& excluded_frames);

  const job::FrameList& frames() const { return frames_; }
  ConsoleReporter& reporter() { return reporter_; }
  OutputWriter& output_writer() { return output_writer_; }

 private:
  JobWatcher(const OutputOptions& output_options, const proto::JobOptions& job_options,
             job::FrameList frames, output::OutputPathResolver::PatternOrigin origin);

  void RecordFrameEnd(const proto::FrameEnd& frame);
  // Returns an error if a frame has failed.
  absl::Status CheckFrames() const;

  const proto::JobOptions& job_options_;
  const job::FrameList frames_;
  ConsoleReporter reporter_;
  OutputWriter output_writer_;

  job::IntervalSet ended_frame_indices_;
  FrameFailureLog failure_log_;
  // The status of the only frame of a job without --frames.
  absl::Status single_frame_status_;
  proto::JobResult job_result_;
};

}  // namespace tessera::client
