// The syntax of PLY: a header that declares elements and their properties, and then their values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/model/formats/text_scanner.h"

namespace tessera::model {

enum class PlyType : uint8_t { kInt8, kUint8, kInt16, kUint16, kInt32, kUint32, kFloat, kDouble };

struct PlyProperty {
  std::string name;
  PlyType type;
  std::optional<PlyType> list_length_type;
};

struct PlyElement {
  std::string name;
  // If there is a property, it is at most the size of the file.
  size_t count;
  std::vector<PlyProperty> properties;
};

// The values of one instance of an element, indexed like its properties. A scalar has one value.
using PlyRecord = std::vector<std::vector<double>>;

class PlyParser {
 public:
  // `contents` must outlive the parser.
  explicit PlyParser(std::string_view contents) : scanner_(contents) {}

  absl::Status ReadHeader();
  const std::vector<PlyElement>& elements() const { return elements_; }
  // From MeshLab's "comment TextureFile" lines.
  const std::vector<std::string>& texture_names() const { return texture_names_; }

  // Reads the next instance, which must be of `element`.
  absl::Status ReadRecord(const PlyElement& element, PlyRecord& record);

 private:
  enum class Encoding : uint8_t { kAscii, kLittleEndian, kBigEndian };

  absl::Status ReadHeaderLine(std::string_view keyword);
  absl::Status ReadPropertyLine();
  absl::StatusOr<PlyType> ParseType(std::string_view token) const;
  // Each returns nothing at the end of the file, or for a malformed token.
  std::optional<double> ReadValue(PlyType type);
  template <typename Value>
  std::optional<double> ReadBinaryValue();

  TextScanner scanner_;
  std::optional<Encoding> encoding_;
  std::vector<PlyElement> elements_;
  std::vector<std::string> texture_names_;
  std::string_view binary_data_;  // the unread part
  std::string_view last_token_;
};

}  // namespace tessera::model
