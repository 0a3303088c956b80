#include "coordinator/schedule/tile_queue.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace tessera::schedule {
namespace {

// Returns `target` rounded down to a multiple of `unit`, and at least one unit. Returns all of
// `total` if the target is at least two thirds of it, to avoid a small remainder.
int ComputeSplitLength(int64_t target, int unit, int total) {
  if (3 * target >= 2 * int64_t{total}) return total;
  return std::min(std::max(static_cast<int>(target) / unit, 1) * unit, total);
}

}  // namespace

TileQueue::TileQueue(const image::Rect& bounds, int band_height, int tile_size, int block_size)
    : bounds_(bounds),
      band_height_(band_height),
      tile_size_((tile_size + block_size - 1) / block_size * block_size),
      block_size_(block_size) {
  RequeueRect(bounds);
}

int TileQueue::next_row() const {
  return std::min(pending_rects_.empty() ? INT_MAX : pending_rects_.back().y,
                  deferred_rects_.empty() ? INT_MAX : deferred_rects_.back().y);
}

void TileQueue::ForEachRect(absl::FunctionRef<void(const image::Rect&)> visit) const {
  for (const image::Rect& rect : pending_rects_) visit(rect);
  for (const image::Rect& rect : deferred_rects_) visit(rect);
}

image::Rect TileQueue::PopRect(int64_t target_pixels, int end_row) {
  const bool has_pending = !pending_rects_.empty() && pending_rects_.back().y < end_row;
  RectList& rects = has_pending || deferred_rects_.empty() ? pending_rects_ : deferred_rects_;
  const image::Rect source = rects.back();
  rects.pop_back();
  pixel_count_ -= source.area();

  const int row_count =
      ComputeSplitLength(target_pixels / source.width, band_height_, source.height);
  const int64_t target_width = target_pixels / row_count;
  const int column_count =
      row_count > band_height_
          ? source.width
          : ComputeSplitLength(target_width, target_width < tile_size_ ? block_size_ : tile_size_,
                               source.width);
  const image::Rect popped = {
      source.x, source.y, column_count,
      target_width >= block_size_
          ? row_count
          : ComputeSplitLength(target_pixels / column_count, block_size_, row_count)};
  InsertRect(rects, {source.x, source.y + row_count, source.width, source.height - row_count});
  InsertRect(rects, {popped.right(), source.y, source.width - column_count, row_count});
  InsertRect(rects, {source.x, popped.bottom(), column_count, row_count - popped.height});
  return popped;
}

std::optional<image::Rect> TileQueue::PopRectAt(int x, int y, int64_t target_pixels) {
  const auto source = std::ranges::find_if(
      pending_rects_, [&](const image::Rect& rect) { return ContainsRect(rect, {x, y, 1, 1}); });
  if (source == pending_rects_.end()) return std::nullopt;
  const int width = ComputeSplitLength(target_pixels / band_height_, block_size_, bounds_.width);
  const image::Rect popped = image::IntersectRects(
      *source, {x - (x - bounds_.x) % block_size_, GetBandTop(y), width, band_height_});
  SubtractRect(pending_rects_, popped);
  return popped;
}

void TileQueue::RemoveRect(const image::Rect& rect) {
  SubtractRect(pending_rects_, rect);
  SubtractRect(deferred_rects_, rect);
}

void TileQueue::InsertRect(RectList& rects, const image::Rect& rect) {
  if (rect.area() == 0) return;
  const auto get_sort_key = [](const image::Rect& pending) {
    return std::pair(pending.y, pending.x);
  };
  rects.insert(std::ranges::lower_bound(rects, get_sort_key(rect), std::greater(), get_sort_key),
               rect);
  pixel_count_ += rect.area();
}

void TileQueue::SubtractRect(RectList& rects, const image::Rect& rect) {
  RectList sources;
  std::erase_if(rects, [&](const image::Rect& source) {
    const image::Rect cut = image::IntersectRects(source, rect);
    if (cut.width <= 0 || cut.height <= 0) return false;
    sources.push_back(source);
    return true;
  });
  for (const image::Rect& source : sources) {
    pixel_count_ -= source.area();
    const image::Rect cut = image::IntersectRects(source, rect);
    // The rows [top, bottom) are those of the bands that `cut` touches.
    const int top = std::max(GetBandTop(cut.y), source.y);
    const int bottom = std::min(GetBandTop(cut.bottom() - 1) + band_height_, source.bottom());
    InsertRect(rects, {source.x, source.y, source.width, top - source.y});
    InsertRect(rects, {source.x, bottom, source.width, source.bottom() - bottom});
    InsertRect(rects, {source.x, top, cut.x - source.x, bottom - top});
    InsertRect(rects, {cut.right(), top, source.right() - cut.right(), bottom - top});
    InsertRect(rects, {cut.x, top, cut.width, cut.y - top});
    InsertRect(rects, {cut.x, cut.bottom(), cut.width, bottom - cut.bottom()});
  }
}

}  // namespace tessera::schedule
