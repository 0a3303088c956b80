// Logging for the long-running processes: the coordinator and the worker.
#pragma once

#include <spdlog/spdlog.h>

namespace tessera {

// Configures spdlog's default logger. It escapes control characters, so callers need not.
void LogToStandardError(bool quiet);

}  // namespace tessera
