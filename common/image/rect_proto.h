// Converts between Rect and the messages that have x, y, width and height fields: proto::Region and
// proto::Batch.
#pragma once

#include "common/image/rect.h"

namespace tessera::image {

// Does not validate the fields: a value above INT_MAX becomes negative.
template <typename Message>
Rect RectFromProto(const Message& message) {
  return {static_cast<int>(message.x()), static_cast<int>(message.y()),
          static_cast<int>(message.width()), static_cast<int>(message.height())};
}

// Sets the four fields of `message`, and leaves any others unchanged.
template <typename Message>
void RectToProto(const Rect& rect, Message& message) {
  message.set_x(rect.x);
  message.set_y(rect.y);
  message.set_width(rect.width);
  message.set_height(rect.height);
}

}  // namespace tessera::image
