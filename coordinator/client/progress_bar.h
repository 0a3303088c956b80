// Prints a job's progress to standard error: as a bar on a terminal, and otherwise as separate
// lines.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "common/base/stopwatch.h"
#include "proto/job.pb.h"

namespace tessera::client {

// Returns text such as "0.04 s", "12 s", "3 min 20 s" or "2 h 5 min".
std::string FormatDuration(double seconds);

class ProgressBar {
 public:
  explicit ProgressBar(bool quiet);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { EraseBar(); }

  void Update(const proto::Progress& progress);
  // Erases the bar and prints `line`. `stream` is stdout or stderr.
  void PrintLine(std::FILE* stream, std::string_view line);
  // Like PrintLine(stderr, line), but may be called on any thread.
  static void EraseBarAndPrint(std::string_view line);

 private:
  void EraseBar();

  const bool quiet_;
  const bool is_terminal_;
  bool is_bar_visible_ = false;
  Stopwatch since_last_line_;
  double line_interval_seconds_ = 1;
};

}  // namespace tessera::client
