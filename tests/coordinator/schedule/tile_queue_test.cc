#include "coordinator/schedule/tile_queue.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tests/support/random.h"

namespace tessera::test {
namespace {

using testing::FieldsAre;

schedule::TileQueue MakeQueue() { return {{0, 0, 320, 160}, /*band_height=*/16, /*tile_size=*/32}; }

TEST(TileQueue, RoundsDownToBandsOrTiles) {
  EXPECT_THAT(MakeQueue().PopRect(320 * 40), FieldsAre(0, 0, 320, 32));
  EXPECT_THAT(MakeQueue().PopRect(16 * 100), FieldsAre(0, 0, 96, 16));
}

TEST(TileQueue, SplitsTileForSmallTarget) {
  EXPECT_THAT(MakeQueue().PopRect(16 * 5), FieldsAre(0, 0, 5, 16));
  EXPECT_THAT(MakeQueue().PopRect(1), FieldsAre(0, 0, 1, 1));
}

TEST(TileQueue, IncludesSmallRemainder) {
  schedule::TileQueue queue = MakeQueue();
  EXPECT_THAT(queue.PopRect(320 * 120), FieldsAre(0, 0, 320, 160));
  EXPECT_TRUE(queue.empty());
}

TEST(TileQueue, PopsRequeuedRectBeforeLowerRows) {
  schedule::TileQueue queue = MakeQueue();
  const image::Rect first_band = queue.PopRect(320 * 16);
  queue.PopRect(320 * 16);
  EXPECT_EQ(queue.next_row(), 32);
  queue.RequeueRect(first_band);
  EXPECT_EQ(queue.next_row(), 0);
  EXPECT_THAT(queue.PopRect(320 * 160), FieldsAre(0, 0, 320, 16));
}

TEST(TileQueue, RemovesRemainderOfRequeuedRect) {
  schedule::TileQueue queue = MakeQueue();
  const image::Rect first_band = queue.PopRect(320 * 16);
  queue.RequeueRect(first_band);
  queue.PopRect(1);
  queue.RemoveRect(first_band);
  EXPECT_EQ(queue.next_row(), 16);
  EXPECT_EQ(queue.pixel_count(), 320 * (160 - 16));
}

TEST(TileQueue, PopsDeferredRectOnlyAtEndOfWindow) {
  schedule::TileQueue queue = MakeQueue();
  queue.DeferRect(queue.PopRect(320 * 16));
  EXPECT_THAT(queue.PopRect(320 * 16, /*end_row=*/32), FieldsAre(0, 16, 320, 16));
  EXPECT_THAT(queue.PopRect(320 * 16, /*end_row=*/32), FieldsAre(0, 0, 320, 16));
}

TEST(TileQueue, SplitsTileOnlyIntoBlocks) {
  schedule::TileQueue queue({0, 0, 320, 160}, 16, /*tile_size=*/7, /*block_size=*/8);
  EXPECT_THAT(queue.PopRect(1), FieldsAre(0, 0, 8, 8));
  EXPECT_THAT(queue.PopRectAt(35, 35, 1), testing::Optional(FieldsAre(32, 32, 8, 16)));
}

TEST(TileQueue, KeepsBandAlignmentAroundRemovedRect) {
  schedule::TileQueue queue({0, 0, 10, 48}, 16, 32);
  queue.RemoveRect({0, 16, 10, 3});
  EXPECT_THAT(queue.PopRect(1000), FieldsAre(0, 0, 10, 16));
  EXPECT_THAT(queue.PopRect(1000), FieldsAre(0, 19, 10, 13));
  EXPECT_THAT(queue.PopRect(1000), FieldsAre(0, 32, 10, 16));
}

RC_GTEST_PROP(TileQueue, PopsEachPixelOnceInTopDownOrder, ()) {
  const image::Rect bounds = {GenerateInt(0, 5), GenerateInt(0, 5), GenerateInt(1, 70),
                              GenerateInt(1, 70)};
  schedule::TileQueue queue(bounds, 16, GenerateInt(1, 40));
  std::vector<int> pop_counts(bounds.area());
  int64_t remaining_pixels = bounds.area();
  for (int previous_row = bounds.y; !queue.empty();) {
    const image::Rect rect = queue.PopRect(GenerateInt(1, 2000));
    RC_ASSERT(schedule::ContainsRect(bounds, rect) && rect.area() > 0);
    RC_ASSERT(rect.y >= previous_row);
    previous_row = rect.y;
    remaining_pixels -= rect.area();
    RC_ASSERT(queue.pixel_count() == remaining_pixels);
    for (int y = rect.y - bounds.y; y < rect.bottom() - bounds.y; ++y) {
      for (int x = rect.x - bounds.x; x < rect.right() - bounds.x; ++x) {
        ++pop_counts[y * bounds.width + x];
      }
    }
  }
  RC_ASSERT(std::ranges::count(pop_counts, 1) == bounds.area());
}

}  // namespace
}  // namespace tessera::test
