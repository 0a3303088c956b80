// The sink for a job's events, and conversions between events and absl::Status.
#pragma once

#include <cstdint>
#include <functional>

#include "common/base/diagnostic.h"
#include "common/base/status.h"
#include "proto/job.pb.h"

namespace tessera::job {

enum class EventAction : uint8_t {
  kContinue,
  kSkip,  // In response to an ImageBegin: the sink does not need the image.
  kStop,
};

// Called at least every few tenths of a second. A slow sink applies backpressure to the job.
using EventSink = std::function<EventAction(const proto::JobEvent&)>;

// Stores `status` in an event, with its code, source location and notes. kUnavailable is stored as
// kAborted, so that a client does not retry a job's own error as a lost connection.
void SetStatus(proto::FrameEnd& frame_end, const absl::Status& status);
void SetStatus(proto::JobResult& result, const absl::Status& status);

// The inverse of SetStatus. It also reads the events that Tessera 0.1.0 stored.
absl::Status GetStatus(const proto::FrameEnd& frame_end);
absl::Status GetStatus(const proto::JobResult& result);

// Records in `image` where `render` was called.
void SetCallLocation(proto::ImageBegin& image, const SourceLocation& location);

// Returns an error that prints as `error` at the `render` call of `image`.
absl::Status AddCallLocation(const absl::Status& error, const proto::ImageBegin& image);

proto::JobEvent MakeResultEvent(const absl::Status& status);

}  // namespace tessera::job
