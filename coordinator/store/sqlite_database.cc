#include "coordinator/store/sqlite_database.h"

#include <absl/cleanup/cleanup.h>
#include <sqlite3.h>

namespace tessera::store {

int64_t SqliteDatabase::Row::GetInteger(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string SqliteDatabase::Row::GetBlob(int column) const {
  const auto* const data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, data + sqlite3_column_bytes(statement_, column)};
}

absl::StatusOr<std::unique_ptr<SqliteDatabase>> SqliteDatabase::Open(std::string path) {
  std::unique_ptr<SqliteDatabase> database(new SqliteDatabase(std::move(path)));
  // Normal locking lets another process read the database, to back it up. It needs a shared-memory
  // file, which cannot be allocated on a full disk; exclusive locking needs none.
  absl::Status status = database->Connect("NORMAL");
  if (!status.ok() && sqlite3_errcode(database->connection_) == SQLITE_IOERR) {
    sqlite3_close(database->connection_);
    status = database->Connect("EXCLUSIVE");
  }
  RETURN_IF_ERROR(status);
  return database;
}

absl::Status SqliteDatabase::Connect(std::string_view locking_mode) {
  if (sqlite3_open(path_.c_str(), &connection_) != SQLITE_OK) return GetLastError();
  // Outside RunTransaction, a change survives a crash of the program, but may not survive a power
  // failure.
  return ExecuteScript(fmt::format(
      "PRAGMA busy_timeout = 5000; PRAGMA locking_mode = {}; PRAGMA journal_mode = WAL;"
      "PRAGMA journal_size_limit = 4194304; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512;"
      "PRAGMA foreign_keys = ON",
      locking_mode));
}

SqliteDatabase::~SqliteDatabase() {
  for (const auto& [text, statement] : prepared_statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

absl::Status SqliteDatabase::ExecuteScript(const std::string& script) {
  const int result = sqlite3_exec(connection_, script.c_str(), nullptr, nullptr, nullptr);
  return result == SQLITE_OK ? absl::OkStatus() : GetLastError();
}

absl::Status SqliteDatabase::ExecuteStatement(const char* statement, Parameters parameters,
                                              absl::FunctionRef<void(const Row&)> visit_row) {
  // A copy of the pointer, since `visit_row` may run another statement and rehash the map.
  sqlite3_stmt* prepared = prepared_statements_[statement];
  if (prepared == nullptr) {
    if (sqlite3_prepare_v2(connection_, statement, -1, &prepared, nullptr) != SQLITE_OK) {
      return GetLastError();
    }
    prepared_statements_[statement] = prepared;
  }
  const absl::Cleanup reset = [prepared] { sqlite3_reset(prepared); };
  for (int index = 1; const auto& parameter : parameters) {
    const auto* const bytes = std::get_if<std::string_view>(&parameter);
    const int bind_result =
        bytes == nullptr
            ? sqlite3_bind_int64(prepared, index, std::get<int64_t>(parameter))
            : sqlite3_bind_blob64(prepared, index, bytes->data(), bytes->size(), SQLITE_STATIC);
    if (bind_result != SQLITE_OK) return GetLastError();
    ++index;
  }
  int result = sqlite3_step(prepared);
  for (; result == SQLITE_ROW; result = sqlite3_step(prepared)) visit_row(Row(prepared));
  return result == SQLITE_DONE ? absl::OkStatus() : GetLastError();
}

absl::Status SqliteDatabase::RunTransaction(absl::FunctionRef<absl::Status()> body,
                                            bool is_durable) {
  absl::Status status = ExecuteScript(is_durable ? "PRAGMA synchronous = FULL; BEGIN" : "BEGIN");
  if (status.ok()) status = body();
  if (status.ok()) status = ExecuteScript("COMMIT");
  // SQLite has already rolled back after some errors.
  if (sqlite3_get_autocommit(connection_) == 0) status.Update(ExecuteScript("ROLLBACK"));
  status.Update(ExecuteScript("PRAGMA synchronous = NORMAL"));
  return status;
}

absl::Status SqliteDatabase::CheckFileIsLinked() const {
  int has_moved = 0;
  sqlite3_file_control(connection_, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
  if (has_moved == 0) return absl::OkStatus();
  return DataLossError(
      "{} was deleted or replaced while in use; stop the coordinator, and restore a backup", path_);
}

absl::Status SqliteDatabase::GetLastError() const {
  const int code = sqlite3_errcode(connection_);
  const std::string message = fmt::format("cannot use {}: {}", path_, sqlite3_errmsg(connection_));
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    return DataLossError("{}; restore it from a backup", message);
  }
  return code == SQLITE_FULL ? ResourceExhaustedError("{}", message) : InternalError("{}", message);
}

}  // namespace tessera::store
