// The schema of jobs.sqlite, its migrations, and the check that it matches the job directories.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "coordinator/store/sqlite_database.h"

namespace tessera::store {

// Stored as the database's `user_version`.
inline constexpr int kJobSchemaVersion = 3;

// Opens or creates the database at `database_path`, and migrates it to kJobSchemaVersion. Fails if
// `jobs_directory` has the directory of a job that the database lacks.
absl::StatusOr<std::unique_ptr<SqliteDatabase>> OpenJobDatabase(
    const std::filesystem::path& database_path, const std::filesystem::path& jobs_directory);

// Creates an empty database in memory.
absl::StatusOr<std::unique_ptr<SqliteDatabase>> CreateInMemoryJobDatabase();

// Returns the value of `log.event_checksum`: the first 60 bits of the SHA-256 digest.
int64_t ComputeEventChecksum(std::string_view serialized_event);

}  // namespace tessera::store
