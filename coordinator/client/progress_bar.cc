#include "coordinator/client/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/standard_streams.h"

namespace tessera::client {
namespace {

constexpr const char* kEraseLine = "\r\x1B[K";

// Ignores errors, so that a closed pipe does not stop the render.
void WriteToStderr(const std::string& text) {
  std::fputs(text.c_str(), stderr);
  std::fflush(stderr);
}

}  // namespace

std::string FormatDuration(double seconds) {
  if (seconds < 10) return fmt::format("{:.2f} s", seconds);
  const auto rounded = std::llround(seconds);
  if (rounded < 60) return fmt::format("{} s", rounded);
  if (rounded < 3600) return fmt::format("{} min {} s", rounded / 60, rounded % 60);
  return fmt::format("{} h {} min", rounded / 3600, rounded / 60 % 60);
}

ProgressBar::ProgressBar(bool quiet) : quiet_(quiet), is_terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressBar::Update(const proto::Progress& progress) {
  const double fraction = std::clamp(progress.fraction(), 0.0, 1.0);
  const bool is_blocked =
      progress.worker_count() == 0 || !progress.has_pixels() || progress.has_pause_reason();
  if (is_blocked || quiet_) return;
  std::string text = fmt::format("{:3}%", static_cast<int>(100 * fraction));
  if (progress.has_seconds_left()) {
    text += fmt::format(", {} left", FormatDuration(progress.seconds_left()));
  }
  if (is_terminal_) {
    constexpr int kBarWidth = 30;
    const std::string filled(static_cast<size_t>(fraction * kBarWidth), '#');
    WriteToStderr(fmt::format("\r[{:.<{}}] {}\x1B[K", filled, kBarWidth, text));
    is_bar_visible_ = true;
  } else if (since_last_line_.elapsed_seconds() >= line_interval_seconds_) {
    PrintLine(stderr, "tessera: " + text);
    since_last_line_ = {};
    // The exponential backoff keeps the log of a long job short.
    line_interval_seconds_ = std::min(line_interval_seconds_ * 1.5, 60.0);
  }
}

void ProgressBar::PrintLine(std::FILE* stream, std::string_view line) {
  EraseBar();
  if (stream == stdout) {
    PrintResultLine(line);
  } else {
    PrintDiagnostic(line);
  }
}

void ProgressBar::EraseBarAndPrint(std::string_view line) {
  if (isatty(STDERR_FILENO) == 1) WriteToStderr(kEraseLine);
  PrintDiagnostic(line);
}

void ProgressBar::EraseBar() {
  if (std::exchange(is_bar_visible_, false)) WriteToStderr(kEraseLine);
}

}  // namespace tessera::client
