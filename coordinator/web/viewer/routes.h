// The HTTP routes of the viewer: its assets and its JSON API. The view state is in the page, and
// each request contains all of it.
#pragma once

#include "common/rpc/worker_options.h"
#include "coordinator/viewer/program_watcher.h"
#include "coordinator/web/http_server.h"
#include "proto/job.pb.h"

namespace tessera::web {

// `options` has the initial values of the page's controls. The routes own the file watcher and the
// worker.
absl::StatusOr<Routes> MakeViewerRoutes(viewer::ProgramSpec program,
                                        const proto::JobOptions& options,
                                        const rpc::WorkerOptions& worker_options);

}  // namespace tessera::web
