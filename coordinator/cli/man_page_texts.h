#pragma once

#include "common/cli/man_page.h"

namespace tessera::cli {

// Returns the DESCRIPTION and FILES sections of the manual page of each `tessera` command.
cli_support::ManPageTexts GetManPageTexts();

}  // namespace tessera::cli
