// Checks a worker's batch result before the coordinator uses its data or indices.
#pragma once

#include "common/base/status.h"
#include "common/image/rect.h"
#include "coordinator/job/render_request.h"
#include "proto/worker.pb.h"

namespace tessera::dispatch {

// Decompresses the strips of `result`, which is for the pixels `rect` of `request`. Returns
// kDataLoss if a strip is missing or has the wrong size, or if an index is not in the scene. The
// strips of a result that reports a failure are ignored.
absl::Status ValidateAndDecompressResult(const job::RenderRequest& request, const image::Rect& rect,
                                         proto::BatchResult& result);

}  // namespace tessera::dispatch
