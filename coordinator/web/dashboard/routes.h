// The HTTP routes of the dashboard: its assets and its JSON API. No work is done between requests.
#pragma once

#include <memory>
#include <string>

#include "coordinator/execution/job_manager.h"
#include "coordinator/web/dashboard/sessions.h"
#include "coordinator/web/http_server.h"

namespace tessera::web {

// Each request acts as the user whose token in `sessions` it has. The table has no public routes.
// `dispatcher` and `job_manager` must outlive it.
RouteTable MakeDashboardRoutes(dispatch::Dispatcher& dispatcher, execution::JobManager& job_manager,
                               const std::shared_ptr<const DashboardSessions>& sessions,
                               const std::string& worker_join_file_path);

}  // namespace tessera::web
