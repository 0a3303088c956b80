// Fuzzes the parser for the argument of --frames.

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "coordinator/job/frame_list.h"
#include "tests/fuzz/target.h"

namespace tessera::fuzz {
namespace {

std::vector<int64_t> ExpandFrames(const job::FrameList& list) {
  std::vector<int64_t> frames(list.size());
  for (uint32_t index = 0; index < list.size(); ++index) frames[index] = list[index];
  return frames;
}

void FuzzFrameList(const std::string& text) {
  const absl::StatusOr<job::FrameList> list = job::FrameList::Parse(text);
  if (!list.ok()) return CheckErrorMessage(GetMessage(list.status()));
  TESSERA_CHECK(list->size() >= 1 && list->size() <= job::kMaxFrames);
  TESSERA_CHECK(list->Contains((*list)[list->size() - 1]));
  if (list->size() > 100) return;

  const std::vector<int64_t> frames = ExpandFrames(*list);
  for (const int64_t frame : frames) {
    TESSERA_CHECK(std::abs(frame) <= job::kMaxFrameNumber &&
                  std::ranges::count(frames, frame) == 1);
    for (const int64_t neighbor : {frame - 1, frame, frame + 1}) {
      TESSERA_CHECK(list->Contains(neighbor) == (std::ranges::count(frames, neighbor) > 0));
    }
  }
  TESSERA_CHECK(
      ExpandFrames(job::FrameList::Parse(fmt::to_string(fmt::join(frames, ","))).value()) ==
      frames);
}

}  // namespace
}  // namespace tessera::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tessera::fuzz::FuzzFrameList(tessera::fuzz::AsString(data, size));
  return 0;
}
