// Formats the table that --stats prints.
#pragma once

#include <string>

#include "proto/job.pb.h"

namespace tessera::client {

std::string FormatStatistics(const proto::JobStatistics& statistics);

}  // namespace tessera::client
