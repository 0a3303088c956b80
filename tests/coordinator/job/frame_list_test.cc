#include "coordinator/job/frame_list.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "coordinator/job/interval_set.h"
#include "tests/support/random.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<int64_t> ParseFrames(const std::string& text) {
  const job::FrameList list = job::FrameList::Parse(text).value();
  std::vector<int64_t> frames(list.size());
  for (uint32_t i = 0; i < list.size(); ++i) frames[i] = list[i];
  return frames;
}

std::string GetParseError(const std::string& text) {
  return GetMessage(job::FrameList::Parse(text).status());
}

TEST(FrameList, ParsesStandardRangeSyntax) {
  EXPECT_THAT(ParseFrames("7"), ElementsAre(7));
  EXPECT_THAT(ParseFrames("1-3"), ElementsAre(1, 2, 3));
  EXPECT_THAT(ParseFrames("1-11x5"), ElementsAre(1, 6, 11));
  EXPECT_THAT(ParseFrames("1-10x5"), ElementsAre(1, 6));
  EXPECT_THAT(ParseFrames("3-1"), ElementsAre(3, 2, 1));
  EXPECT_THAT(ParseFrames("-3--1"), ElementsAre(-3, -2, -1));
  EXPECT_THAT(ParseFrames("0009, 2-4,3"), ElementsAre(9, 2, 3, 4));
  EXPECT_THAT(ParseFrames("1-2x99999999999999999999"), ElementsAre(1));
}

TEST(FrameList, RejectsInvalidSyntaxWithExplanation) {
  EXPECT_THAT(GetParseError("1:10"), HasSubstr("write FIRST-LAST"));
  EXPECT_THAT(GetParseError("1 10"), HasSubstr("write 1-10 for a range, or 1,10 for a list"));
  for (const char* text : {"1-10x0", "10-1x-1"}) {
    EXPECT_THAT(GetParseError(text), HasSubstr("step"));
  }
  for (const char* text :
       {"1-", "-", "1,,2", "1,", "x2", "3x2", "1.5", "1-2-3", "+1", "1-5x", "a"}) {
    EXPECT_THAT(GetParseError(text), HasSubstr("expected frames such as")) << text;
  }
  for (const char* text : {"1000000000", "1-99999999999999999999", "-9223372036854775808"}) {
    EXPECT_THAT(GetParseError(text), HasSubstr("limit of 999999999")) << text;
  }
  EXPECT_THAT(GetParseError("0-1000000"), HasSubstr("limit of 1000000 frames"));
}

RC_GTEST_PROP(FrameList, MatchesReferenceList, ()) {
  std::string text;
  std::vector<int64_t> expected;
  for (int range_count = GenerateInt(1, 5); range_count > 0; --range_count) {
    const int first = GenerateInt(-20, 20);
    const int last = GenerateInt(-20, 20);
    const int step = GenerateInt(1, 6);
    text += fmt::format("{}-{}x{}{}", first, last, step, range_count > 1 ? "," : "");
    for (int i = 0; i <= std::abs(last - first); i += step) {
      const int frame = last < first ? first - i : first + i;
      if (std::ranges::count(expected, frame) == 0) expected.push_back(frame);
    }
  }
  RC_ASSERT(ParseFrames(text) == expected);
  const int frame = GenerateInt(-22, 22);
  RC_ASSERT(job::FrameList::Parse(text)->Contains(frame) ==
            (std::ranges::count(expected, frame) == 1));
}

RC_GTEST_PROP(IntervalSet, MatchesStdSetAndMergesAdjacentIntervals, ()) {
  job::IntervalSet set;
  std::set<uint32_t> expected;
  for (int i = GenerateInt(0, 60); i > 0; --i) {
    const auto index = static_cast<uint32_t>(GenerateInt(0, 30));
    RC_ASSERT(set.Insert(index) == expected.insert(index).second);
  }
  RC_ASSERT(set.size() == expected.size());
  for (uint32_t i = 0; i < 32; ++i) RC_ASSERT(set.Contains(i) == expected.contains(i));
  for (const auto& [first, end] : set.intervals()) RC_ASSERT(!expected.contains(end));
}

TEST(FrameList, FormatsSubsetAsRanges) {
  for (const char* const text : {"7", "1,5", "1-2,9", "10-1", "-5--1,3-99x3,200", "9-1x2"}) {
    const job::FrameList frames = job::FrameList::Parse(text).value();
    job::IntervalSet indices;
    indices.Insert(0, frames.size());
    EXPECT_EQ(job::FormatFrames(frames, indices), text);
  }
}

}  // namespace
}  // namespace tessera::test
