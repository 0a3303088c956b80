// Migrates the bundles of schema version 2 and earlier, which contain all their files.
#pragma once

#include <filesystem>

#include "common/base/status.h"
#include "coordinator/store/sqlite_database.h"

namespace tessera::store {

// Moves the large files of each bundle in `database` to `asset_directory`. Call it in a
// transaction. The files are durable before any bundle refers to them. A corrupt bundle is left
// unchanged.
absl::Status MoveBundleFilesToAssets(SqliteDatabase& database,
                                     const std::filesystem::path& asset_directory);

}  // namespace tessera::store
