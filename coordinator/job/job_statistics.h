// Accumulates the statistics that --stats prints.
#pragma once

#include "common/gml/frontend/program.h"
#include "coordinator/job/render_request.h"
#include "proto/job.pb.h"
#include "proto/worker.pb.h"

namespace tessera::job {

// Adds the counters and the shader fallbacks of `result`, whose indices must be valid in `scene`.
void AddBatchStatistics(const proto::BatchResult& result, const scene::Scene& scene,
                        const gml::Program& program, proto::JobStatistics& statistics);

// Adds one completed image.
void AddImageStatistics(const RenderRequest& request, proto::JobStatistics& statistics);

}  // namespace tessera::job
