// The Prometheus endpoint. It exposes only totals, and no names, so it requires no token.
#pragma once

#include "coordinator/execution/job_manager.h"
#include "coordinator/web/http_server.h"

namespace tessera::web {

// `dispatcher` and `job_manager` must outlive the handler.
HttpHandler MakeMetricsHandler(const dispatch::Dispatcher& dispatcher,
                               const execution::JobManager& job_manager);

}  // namespace tessera::web
