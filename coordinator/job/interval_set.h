// A set of frame indices, stored as disjoint intervals. Frames finish nearly in order, so it stays
// small for any number of frames.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

namespace tessera::job {

class IntervalSet {
 public:
  // Adds [begin, end). Returns false, and adds nothing, if that is empty or overlaps the set.
  bool Insert(uint32_t begin, uint32_t end) {
    auto next = intervals_.lower_bound(begin);
    if (begin >= end || Contains(begin) || (next != intervals_.end() && next->first < end)) {
      return false;
    }
    size_ += end - begin;
    if (next != intervals_.end() && next->first == end) end = intervals_.extract(next++).mapped();
    if (next != intervals_.begin() && std::prev(next)->second == begin) {
      begin = std::prev(next)->first;
    }
    intervals_[begin] = end;
    return true;
  }
  bool Insert(uint32_t index) { return Insert(index, index + 1); }

  bool Contains(uint32_t index) const { return FindNextAbsent(index) != index; }
  // Returns the lowest index that is at least `index` and is not in the set.
  uint32_t FindNextAbsent(uint32_t index) const {
    const auto next = intervals_.upper_bound(index);
    return next == intervals_.begin() ? index : std::max(index, std::prev(next)->second);
  }

  uint32_t size() const { return size_; }
  // Maps the first index of each interval to its exclusive end.
  const std::map<uint32_t, uint32_t>& intervals() const { return intervals_; }

 private:
  std::map<uint32_t, uint32_t> intervals_;
  uint32_t size_ = 0;
};

}  // namespace tessera::job
