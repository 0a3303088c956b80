// Typed access to untrusted JSON. The first violation is recorded in the document, with its path,
// and the accessor returns its default, so that code reads a whole object and then checks once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/status.h"

namespace tessera::model::gltf {

// A value that may be absent. The members and elements of an absent value are absent.
class JsonValue {
 public:
  bool exists() const { return value_ != nullptr; }
  const std::string& path() const { return path_; }

  JsonValue operator[](std::string_view key) const;
  JsonValue operator[](size_t index) const;
  // The length of an array.
  size_t size() const;
  std::vector<JsonValue> GetElements() const;

  // Records an error if the value is absent.
  JsonValue Require() const;

  // Each returns `fallback` if the value is absent.
  bool GetBool(bool fallback = false) const;
  double GetNumber(double fallback) const;
  // A whole number from 0 to 2^40, so that sums and small multiples cannot overflow.
  size_t GetSize(size_t fallback = 0) const;
  std::string_view GetString(std::string_view fallback = "") const;
  template <size_t kSize>
  std::array<double, kSize> GetNumbers(std::array<double, kSize> fallback) const {
    ReadNumbers(fallback);
    return fallback;
  }

  // Returns this value as a valid index into `array`, or nothing.
  std::optional<uint32_t> GetIndex(const JsonValue& array) const;
  // Returns the element of `array` that this value is the index of.
  JsonValue Dereference(const JsonValue& array) const;

  // Records an error whose message continues the path, and returns the document's first error.
  template <typename... Arguments>
  absl::Status Fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    first_error_->Update(InvalidArgumentError(
        "{} {}", path_, fmt::format(format, std::forward<Arguments>(arguments)...)));
    return *first_error_;
  }
  // Like Fail, where the caller checks the document's status later.
  template <typename... Arguments>
  void RecordError(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    Fail(format, std::forward<Arguments>(arguments)...).IgnoreError();
  }

 private:
  friend class JsonDocument;

  JsonValue(const nlohmann::json* value, std::string path, absl::Status* first_error);

  // Returns `has_type`, and records an error if it is false although the value exists.
  bool CheckType(bool has_type, const char* type_name) const;
  void ReadNumbers(std::span<double> numbers) const;

  const nlohmann::json* value_;
  std::string path_;
  absl::Status* first_error_;
};

// It must outlive its values.
class JsonDocument {
 public:
  // A syntax error becomes the status, and makes the root absent.
  explicit JsonDocument(std::string_view text);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;
  ~JsonDocument();

  JsonValue GetRoot() { return {root_.get(), "", &status_}; }
  const absl::Status& status() const { return status_; }

 private:
  std::unique_ptr<nlohmann::json> root_;
  absl::Status status_;
};

}  // namespace tessera::model::gltf
