// A SQLite connection that reports errors as absl::Status. Not thread-safe.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "common/base/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tessera::store {

class SqliteDatabase {
 public:
  using Parameters = std::initializer_list<std::variant<int64_t, std::string_view>>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

    int64_t GetInteger(int column) const;
    std::string GetBlob(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  static absl::StatusOr<std::unique_ptr<SqliteDatabase>> Open(std::string path);
  SqliteDatabase(const SqliteDatabase&) = delete;
  SqliteDatabase& operator=(const SqliteDatabase&) = delete;
  ~SqliteDatabase();

  // Runs any number of statements that have no parameters.
  absl::Status ExecuteScript(const std::string& script);
  // Runs `statement` with `parameters` bound to its placeholders, and calls `visit_row` for each
  // result row. Prepared statements are cached by address, so `statement` must be a literal.
  absl::Status ExecuteStatement(
      const char* statement, Parameters parameters = {},
      absl::FunctionRef<void(const Row&)> visit_row = [](const Row&) {});
  // Runs `body` in a transaction, which is rolled back on an error. If `is_durable` is set, it
  // survives a power failure.
  absl::Status RunTransaction(absl::FunctionRef<absl::Status()> body, bool is_durable = true);
  // Fails if the path no longer names the open file, so that changes would be lost at exit.
  absl::Status CheckFileIsLinked() const;

 private:
  explicit SqliteDatabase(std::string path) : path_(std::move(path)) {}
  absl::Status Connect(std::string_view locking_mode);
  absl::Status GetLastError() const;

  const std::string path_;
  sqlite3* connection_ = nullptr;
  absl::flat_hash_map<const char*, sqlite3_stmt*> prepared_statements_;
};

}  // namespace tessera::store
