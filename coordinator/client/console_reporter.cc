#include "coordinator/client/console_reporter.h"

#include <fmt/core.h>

#include <utility>

#include "common/base/escape.h"
#include "common/system/exit_code.h"
#include "coordinator/client/statistics.h"

namespace tessera::client {
namespace {

std::string FormatImageCount(uint64_t count) {
  return fmt::format("{} image{}", count, count == 1 ? "" : "s");
}

}  // namespace

void ConsoleReporter::PrintOutputPath(const std::filesystem::path& path) {
  if (!options_.quiet) progress_bar_.PrintLine(stdout, path.string());
}

void ConsoleReporter::PrintSummary(const proto::JobResult& result) {
  if (written_image_count_ + reused_image_count_ == 0) {
    PrintMessage("tessera: the program never calls `render`, so there is no image");
  } else if (!options_.quiet) {
    PrintMessage(fmt::format(
        "tessera: {} {} in {}{}", result.has_statistics() ? "rendered" : "fetched",
        FormatImageCount(written_image_count_), FormatDuration(stopwatch_.elapsed_seconds()),
        reused_image_count_ == 0 ? "" : ", and kept " + FormatImageCount(reused_image_count_)));
  }
  if (options_.print_statistics) PrintMessage(FormatStatistics(result.statistics()));
}

void ConsoleReporter::PrintSnapshotSummary(uint32_t unfinished_frame_count) {
  if (options_.quiet) return;
  PrintMessage(fmt::format(
      "tessera: fetched {}{}{}", FormatImageCount(written_image_count_),
      reused_image_count_ == 0 ? "" : ", and kept " + FormatImageCount(reused_image_count_),
      unfinished_frame_count == 0
          ? ""
          : fmt::format("; {} {} not finished", unfinished_frame_count,
                        unfinished_frame_count == 1 ? "frame is" : "frames are")));
}

void ConsoleReporter::ReportProgress(const proto::Progress& progress) {
  const std::string message = FormatBlockedMessage(progress);
  if (std::exchange(last_blocked_message_, message) != message && !message.empty()) {
    PrintMessage(message);
  }
  progress_bar_.Update(progress);
}

void ConsoleReporter::ReportImage(const std::filesystem::path& path, bool is_reused) {
  if (is_reused) {
    ++reused_image_count_;
  } else {
    ++written_image_count_;
    PrintOutputPath(path);
  }
}

void ConsoleReporter::ReportFrameFailure(int64_t frame_number, const absl::Status& status) {
  PrintMessage(fmt::format("{}\ntessera: note: so frame {} has failed",
                           sys::FormatErrorMessage("tessera", status), frame_number));
}

void ConsoleReporter::ReportConflict(const std::string& path) {
  PrintMessage(fmt::format("tessera: conflict: {} differs and is newer than the job",
                           EscapeControlCharacters(path)));
}

std::string ConsoleReporter::FormatBlockedMessage(const proto::Progress& progress) const {
  if (progress.has_pause_reason()) {
    return fmt::format("tessera: the job is paused{}{}; run `tessera resume` to continue it",
                       progress.pause_reason().empty() ? "" : ": ",
                       EscapeControlCharacters(progress.pause_reason()));
  }
  if (is_worker_hint_enabled_ && progress.worker_count() == 0 && progress.has_pixels()) {
    return "tessera: waiting for a worker; use `tessera launch`, or start one on any host with\n"
           "  tessera-worker --join worker.json\n"
           "where worker.json is a copy of the file that `tessera serve` wrote";
  }
  return "";
}

}  // namespace tessera::client
