// Groups the failed frames of a job by their error, so that each error is printed once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace tessera::client {

class FrameFailureLog {
 public:
  // Returns whether `error` should be printed: it is new, and among the first few different ones.
  // Errors that differ only in their notes are the same.
  bool AddFailure(int64_t frame_number, const absl::Status& error);

  // Returns a line with the frames of each printed error that has more than one.
  std::vector<std::string> FormatRepeatedErrors() const;

  // Returns all failed frames, in the syntax of --frames.
  std::string FormatFailedFrames() const;
  size_t failure_count() const { return frame_numbers_.size(); }

 private:
  struct PrintedError {
    int64_t printed_frame_number;  // frames end in any order, so it need not be the lowest
    std::set<int64_t> frame_numbers;
  };

  std::set<int64_t> frame_numbers_;
  // Keyed by the first line of the error.
  std::map<std::string, PrintedError> errors_;
};

}  // namespace tessera::client
