#include "common/model/formats/ply_parser.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tessera::model {

absl::Status PlyParser::ReadHeader() {
  const std::string_view signature = scanner_.ReadToken();
  if (signature != "ply" && signature != "PLY") {
    return InvalidArgumentError("it does not start with \"ply\"");
  }
  for (std::string_view keyword; keyword != "end_header";) {
    scanner_.SkipLine();
    keyword = scanner_.ReadTokenAcrossLines();
    RETURN_IF_ERROR(scanner_.AddLineNumber(ReadHeaderLine(keyword)));
  }
  if (!encoding_) return InvalidArgumentError("the header has no \"format\" line");
  scanner_.SkipLine();
  binary_data_ = scanner_.GetRemainingText();
  for (const PlyElement& element : elements_) {
    // Each value takes at least one byte.
    if (element.properties.empty() ||
        element.count <= binary_data_.size() / element.properties.size()) {
      continue;
    }
    return InvalidArgumentError(
        "the header declares {} of the element {}, but only {} bytes follow", element.count,
        QuoteExcerpt(element.name), binary_data_.size());
  }
  return absl::OkStatus();
}

absl::Status PlyParser::ReadHeaderLine(std::string_view keyword) {
  if (keyword.empty()) return scanner_.MakeUnexpectedTokenError("\"end_header\"", keyword);
  if (keyword == "property") return ReadPropertyLine();
  if (keyword == "format") {
    constexpr std::array kNames = {"ascii", "binary_little_endian", "binary_big_endian"};
    const std::string_view name = scanner_.ReadToken();
    const auto* const found = std::ranges::find(kNames, name);
    if (found == kNames.end()) return scanner_.MakeUnexpectedTokenError("a PLY format", name);
    encoding_ = static_cast<Encoding>(found - kNames.begin());
  } else if (keyword == "element") {
    const std::string_view name = scanner_.ReadToken();
    const std::string_view token = scanner_.ReadToken();
    const std::optional<size_t> count = ParseNumber<size_t>(token);
    if (!count) return scanner_.MakeUnexpectedTokenError("a count", token);
    elements_.push_back({std::string(name), *count});
  } else if (keyword == "comment" && scanner_.ReadToken() == "TextureFile") {
    texture_names_.emplace_back(scanner_.ReadRestOfLine());
  }
  return absl::OkStatus();
}

absl::Status PlyParser::ReadPropertyLine() {
  if (elements_.empty()) return InvalidArgumentError("a property precedes the first element");
  PlyProperty& property = elements_.back().properties.emplace_back();
  std::string_view type_name = scanner_.ReadToken();
  if (type_name == "list") {
    ASSIGN_OR_RETURN(property.list_length_type, ParseType(scanner_.ReadToken()));
    type_name = scanner_.ReadToken();
  }
  ASSIGN_OR_RETURN(property.type, ParseType(type_name));
  property.name = scanner_.ReadToken();
  return absl::OkStatus();
}

absl::StatusOr<PlyType> PlyParser::ParseType(std::string_view token) const {
  // Two names for each PlyType.
  constexpr std::array kNames = {"char",   "int8",    "uchar",  "uint8",  "short", "int16",
                                 "ushort", "uint16",  "int",    "int32",  "uint",  "uint32",
                                 "float",  "float32", "double", "float64"};
  const auto* const found = std::ranges::find(kNames, token);
  if (found == kNames.end()) return scanner_.MakeUnexpectedTokenError("a PLY type", token);
  return static_cast<PlyType>((found - kNames.begin()) / 2);
}

template <typename Value>
std::optional<double> PlyParser::ReadBinaryValue() {
  std::array<char, sizeof(Value)> bytes;
  if (binary_data_.size() < bytes.size()) return std::nullopt;
  std::copy_n(binary_data_.begin(), bytes.size(), bytes.begin());
  binary_data_.remove_prefix(bytes.size());
  if (encoding_ == Encoding::kBigEndian) std::ranges::reverse(bytes);
  return std::bit_cast<Value>(bytes);
}

inline std::optional<double> PlyParser::ReadValue(PlyType type) {
  if (encoding_ == Encoding::kAscii) {
    last_token_ = scanner_.ReadTokenAcrossLines();
    return ParseNumber<double>(last_token_);
  }
  switch (type) {
    case PlyType::kInt8:
      return ReadBinaryValue<int8_t>();
    case PlyType::kUint8:
      return ReadBinaryValue<uint8_t>();
    case PlyType::kInt16:
      return ReadBinaryValue<int16_t>();
    case PlyType::kUint16:
      return ReadBinaryValue<uint16_t>();
    case PlyType::kInt32:
      return ReadBinaryValue<int32_t>();
    case PlyType::kUint32:
      return ReadBinaryValue<uint32_t>();
    case PlyType::kFloat:
      return ReadBinaryValue<float>();
    default:
      return ReadBinaryValue<double>();
  }
}

absl::Status PlyParser::ReadRecord(const PlyElement& element, PlyRecord& record) {
  const auto make_value_error = [&] {
    if (last_token_.empty()) return InvalidArgumentError("the file ends before its last value");
    return scanner_.AddLineNumber(scanner_.MakeUnexpectedTokenError("a number", last_token_));
  };
  record.resize(element.properties.size());
  for (size_t i = 0; i < record.size(); ++i) {
    const PlyProperty& property = element.properties[i];
    const std::optional<double> length =
        property.list_length_type ? ReadValue(*property.list_length_type) : 1;
    if (!length) return make_value_error();
    const bool is_valid_length = *length >= 0 && *length <= UINT32_MAX;
    if (!is_valid_length) return InvalidArgumentError("a list has the length {}", *length);
    record[i].clear();
    for (auto count = static_cast<uint32_t>(*length); count > 0; --count) {
      const std::optional<double> value = ReadValue(property.type);
      if (!value) return make_value_error();
      record[i].push_back(*value);
    }
  }
  return absl::OkStatus();
}

}  // namespace tessera::model
