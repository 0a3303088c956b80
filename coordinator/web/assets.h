// The files of coordinator/web/pages, which are embedded in the executable.
#pragma once

#include <string_view>

#include "coordinator/web/http_server.h"

namespace tessera::web {

// Returns a route for each script, style sheet and icon, and "GET /" for the HTML file `page`.
Routes MakeAssetRoutes(std::string_view page);

}  // namespace tessera::web
