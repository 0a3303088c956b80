// Prints a job's output paths to standard output, and its progress, warnings, failures and summary
// to standard error.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "common/base/stopwatch.h"
#include "coordinator/client/output_options.h"
#include "coordinator/client/progress_bar.h"
#include "proto/job.pb.h"

namespace tessera::client {

class ConsoleReporter {
 public:
  // `options` must outlive the reporter.
  explicit ConsoleReporter(const OutputOptions& options)
      : options_(options), progress_bar_(options.quiet) {}

  // Enables the message that explains how to start a worker, when the job has none.
  void EnableWorkerHint() { is_worker_hint_enabled_ = true; }

  // Erases the progress bar and prints `message` to standard error, even with --quiet.
  void PrintMessage(std::string_view message) { progress_bar_.PrintLine(stderr, message); }
  // Prints the path of a file that has been written, unless --quiet is set.
  void PrintOutputPath(const std::filesystem::path& path);
  // Prints the image counts, the elapsed time and, with --stats, the statistics in `result`.
  void PrintSummary(const proto::JobResult& result);
  // Prints the image counts of `fetch`.
  void PrintSnapshotSummary(uint32_t unfinished_frame_count);

  // Updates the progress bar, and prints why the job is blocked whenever that reason changes.
  void ReportProgress(const proto::Progress& progress);
  // `is_reused` means that the file at `path` already contained the image.
  void ReportImage(const std::filesystem::path& path, bool is_reused);
  void ReportFrameFailure(int64_t frame_number, const absl::Status& status);
  void ReportConflict(const std::string& path);

 private:
  // Returns an empty string if the job is not blocked.
  std::string FormatBlockedMessage(const proto::Progress& progress) const;

  const OutputOptions& options_;
  const Stopwatch stopwatch_;
  ProgressBar progress_bar_;
  bool is_worker_hint_enabled_ = false;
  std::string last_blocked_message_;
  uint64_t written_image_count_ = 0;
  uint64_t reused_image_count_ = 0;
};

}  // namespace tessera::client
