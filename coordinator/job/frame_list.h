// A job's frame numbers, in the requested order. The rest of the coordinator identifies a frame by
// its index in this list, since indices are consecutive.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "coordinator/job/interval_set.h"
#include "proto/job.pb.h"

namespace tessera::job {

inline constexpr int64_t kMaxFrames = 1'000'000;
inline constexpr int64_t kMaxFrameNumber = 999'999'999;
inline constexpr double kDefaultFramesPerSecond = 24;

inline double GetFramesPerSecond(const proto::JobOptions& options) {
  return options.frames_per_second() > 0 ? options.frames_per_second() : kDefaultFramesPerSecond;
}

class FrameList {
 public:
  // Parses comma-separated ranges such as 7, 1-100, 1-100x5, 10-1 and -5--1. Duplicate frames are
  // dropped. An empty `text` means frame 0.
  static absl::StatusOr<FrameList> Parse(std::string_view text);

  uint32_t size() const { return size_; }
  int64_t operator[](uint32_t index) const;
  bool Contains(int64_t frame) const;

 private:
  struct FrameRange {
    uint32_t first_index;
    int64_t first_frame;
    int64_t step;
    int64_t frame_count;
  };

  FrameList() = default;
  void Append(int64_t frame);

  std::vector<FrameRange> ranges_;
  uint32_t size_ = 0;
};

// Returns the frames of `frames` that have `indices`, in the syntax of FrameList::Parse.
std::string FormatFrames(const FrameList& frames, const IntervalSet& indices);

}  // namespace tessera::job
