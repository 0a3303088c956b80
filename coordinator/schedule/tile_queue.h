// The pixels of one image that no batch owns, popped as rectangles in top-down order. Rectangles
// are split but never merged, so any two popped rectangles are nested or disjoint.
#pragma once

#include <absl/functional/function_ref.h>

#include <climits>
#include <cstdint>
#include <optional>
#include <vector>

#include "common/image/rect.h"

namespace tessera::schedule {

class TileQueue {
 public:
  // A tile is split only into blocks of `block_size` squared, which must divide `band_height`.
  TileQueue(const image::Rect& bounds, int band_height, int tile_size, int block_size = 1);

  bool empty() const { return pixel_count_ == 0; }
  int64_t pixel_count() const { return pixel_count_; }
  // The top row of the queued pixels. The queue must not be empty.
  int next_row() const;
  void ForEachRect(absl::FunctionRef<void(const image::Rect&)> visit) const;

  // Removes and returns about `target_pixels` pixels: full bands, tiles of one band, or part of one
  // tile. Deferred pixels are popped only if no others start above `end_row`. The queue must not be
  // empty.
  image::Rect PopRect(int64_t target_pixels, int end_row = INT_MAX);
  // Removes and returns about `target_pixels` pixels of one band, from the column `x` on. Returns
  // nullopt if the pixel (x, y) is deferred or not queued.
  std::optional<image::Rect> PopRectAt(int x, int y, int64_t target_pixels);
  void RequeueRect(const image::Rect& rect) { InsertRect(pending_rects_, rect); }
  // Requeues pixels that a worker may still deliver.
  void DeferRect(const image::Rect& rect) { InsertRect(deferred_rects_, rect); }
  // Removes the queued pixels of `rect`.
  void RemoveRect(const image::Rect& rect);

 private:
  // In reverse order of popping. A rectangle that spans several bands starts at the top of one.
  using RectList = std::vector<image::Rect>;

  void InsertRect(RectList& rects, const image::Rect& rect);
  void SubtractRect(RectList& rects, const image::Rect& rect);
  int GetBandTop(int y) const { return y - (y - bounds_.y) % band_height_; }

  image::Rect bounds_;
  int band_height_;
  int tile_size_;
  int block_size_;
  int64_t pixel_count_ = 0;
  RectList pending_rects_;
  RectList deferred_rects_;
};

inline bool ContainsRect(const image::Rect& outer, const image::Rect& inner) {
  return inner.x >= outer.x && inner.right() <= outer.right() && inner.y >= outer.y &&
         inner.bottom() <= outer.bottom();
}

}  // namespace tessera::schedule
