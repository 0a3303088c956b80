// A rectangle of pixels. Row 0 is at the top.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tessera::image {

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  int right() const { return x + width; }
  int bottom() const { return y + height; }
  int64_t area() const { return int64_t{width} * height; }
  bool operator==(const Rect&) const = default;
};

// `a` and `b` must overlap.
inline Rect IntersectRects(const Rect& a, const Rect& b) {
  const int x = std::max(a.x, b.x);
  const int y = std::max(a.y, b.y);
  return {x, y, std::min(a.right(), b.right()) - x, std::min(a.bottom(), b.bottom()) - y};
}

template <typename Integer>
constexpr Integer DivideRoundingUp(Integer dividend, Integer divisor) {
  return (dividend + divisor - 1) / divisor;
}

}  // namespace tessera::image
