#include "common/model/gltf/json_value.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace tessera::model::gltf {

using nlohmann::json;

JsonValue::JsonValue(const json* value, std::string path, absl::Status* first_error)
    : value_(value == nullptr || value->is_null() ? nullptr : value),
      path_(std::move(path)),
      first_error_(first_error) {}

bool JsonValue::CheckType(bool has_type, const char* type_name) const {
  if (exists() && !has_type) RecordError("is not {}", type_name);
  return has_type;
}

JsonValue JsonValue::operator[](std::string_view key) const {
  const json* member = nullptr;
  if (CheckType(exists() && value_->is_object(), "an object")) {
    if (const auto found = value_->find(key); found != value_->end()) member = &*found;
  }
  return {member, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key), first_error_};
}

JsonValue JsonValue::operator[](size_t index) const {
  return {index < size() ? &(*value_)[index] : nullptr, fmt::format("{}[{}]", path_, index),
          first_error_};
}

size_t JsonValue::size() const {
  return CheckType(exists() && value_->is_array(), "an array") ? value_->size() : 0;
}

std::vector<JsonValue> JsonValue::GetElements() const {
  std::vector<JsonValue> elements;
  elements.reserve(size());
  for (size_t i = 0; i < size(); ++i) elements.push_back((*this)[i].Require());
  return elements;
}

JsonValue JsonValue::Require() const {
  if (!exists()) RecordError("is missing");
  return *this;
}

bool JsonValue::GetBool(bool fallback) const {
  return CheckType(exists() && value_->is_boolean(), "a boolean") ? value_->get<bool>() : fallback;
}

double JsonValue::GetNumber(double fallback) const {
  return CheckType(exists() && value_->is_number(), "a number") ? value_->get<double>() : fallback;
}

size_t JsonValue::GetSize(size_t fallback) const {
  const double number = GetNumber(-1);
  const bool is_size = number >= 0 && number <= 0x1p40 && number == std::floor(number);
  return CheckType(is_size, "an integer from 0 to 2^40") ? static_cast<size_t>(number) : fallback;
}

std::string_view JsonValue::GetString(std::string_view fallback) const {
  if (!CheckType(exists() && value_->is_string(), "a string")) return fallback;
  return value_->get_ref<const std::string&>();
}

void JsonValue::ReadNumbers(std::span<double> numbers) const {
  if (!exists()) return;
  if (size() != numbers.size()) return RecordError("is not an array of {} numbers", numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    const json& element = (*value_)[i];
    if (CheckType(element.is_number(), "an array of numbers")) numbers[i] = element.get<double>();
  }
}

std::optional<uint32_t> JsonValue::GetIndex(const JsonValue& array) const {
  if (!exists()) return std::nullopt;
  const size_t index = GetSize();
  if (index < array.size()) return index;
  RecordError("is {}, but {} has {} elements", index, array.path(), array.size());
  return std::nullopt;
}

JsonValue JsonValue::Dereference(const JsonValue& array) const {
  const std::optional<uint32_t> index = GetIndex(array);
  return index ? array[*index].Require() : JsonValue(nullptr, path_, first_error_);
}

JsonDocument::JsonDocument(std::string_view text) {
  try {
    root_ = std::make_unique<json>(json::parse(text));
    if (!root_->is_object()) status_ = InvalidArgumentError("its JSON is not an object");
  } catch (const json::exception& error) {
    // The message starts with a bracketed identifier, and may end with any amount of the file.
    const std::string_view message = error.what();
    status_ = InvalidArgumentError("its JSON is malformed: {}",
                                   message.substr(message.find("] ") + 2, 200));
  }
}

JsonDocument::~JsonDocument() = default;

}  // namespace tessera::model::gltf
