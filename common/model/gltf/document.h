// The container level of glTF: the JSON, its URIs and buffers, and validated views of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/base/status.h"
#include "common/model/formats/model_builder.h"
#include "common/model/gltf/accessor.h"
#include "common/model/gltf/json_value.h"

namespace tessera::model::gltf {

struct Container {
  std::string_view json;
  std::string_view binary_chunk;
};

// Splits a GLB file into its chunks. Any other file is JSON.
absl::StatusOr<Container> ParseContainer(std::string_view contents);

bool IsDataUri(std::string_view uri);
// Returns the contents of a data URI, or of the file that `uri` names.
absl::StatusOr<InputFile> ReadUri(const JsonValue& uri, const ReadFileFunction& read_file);

// The elements from `first` to `first + count`.
struct ElementRange {
  size_t first = 0;
  size_t count = 0;
};

class Document {
 public:
  // Both arguments must outlive the document.
  Document(const Container& container, ModelBuilder& builder)
      : json_(container.json),
        root_(json_.GetRoot()),
        binary_chunk_(container.binary_chunk),
        builder_(builder) {}

  ModelBuilder& builder() { return builder_; }
  // The first error that any JsonValue has recorded.
  const absl::Status& status() const { return json_.status(); }
  JsonValue operator[](std::string_view key) const { return root_[key]; }

  // Must precede the functions below.
  absl::Status LoadBuffers();

  // In both, `index` is the property that refers to the object.
  absl::StatusOr<std::string_view> GetBufferView(const JsonValue& index);
  absl::StatusOr<Accessor> GetAccessor(const JsonValue& index, size_t min_component_count,
                                       size_t max_component_count);

  // Returns the elements of `accessor` in `range`. `Element` is a float or a uint32_t, or an Array
  // of either. Components that the accessor lacks are those of `initial`.
  template <typename Element>
  absl::StatusOr<std::vector<Element>> ReadElements(const Accessor& accessor, ElementRange range,
                                                    const Element& initial = {}) {
    RETURN_IF_ERROR(builder_.ReserveMemory(range.count, sizeof(Element)));
    std::vector<Element> elements(range.count, initial);
    if constexpr (std::is_arithmetic_v<Element>) {
      accessor.Read(range.first, range.count, elements.data(), 1);
    } else if (range.count > 0) {
      accessor.Read(range.first, range.count, elements[0].data(), Element::size());
    }
    return elements;
  }

  // Returns all components of the accessor `index`, which must be finite.
  absl::StatusOr<std::vector<float>> ReadFloats(const JsonValue& index, size_t component_count);

 private:
  // Reads the properties "bufferView" and "byteOffset" of `object`.
  absl::StatusOr<StridedArray> GetArray(const JsonValue& object, ComponentType type,
                                        size_t component_count, size_t count);
  absl::Status ReadSparseProperties(const JsonValue& sparse, Accessor& accessor);

  JsonDocument json_;
  const JsonValue root_;
  const std::string_view binary_chunk_;
  ModelBuilder& builder_;
  std::map<std::string_view, InputFile> buffer_files_;  // by URI
  std::vector<std::string_view> buffers_;
};

}  // namespace tessera::model::gltf
