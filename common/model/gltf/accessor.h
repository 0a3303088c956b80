// A typed, strided and possibly sparse view of binary data: glTF's accessor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace tessera::model::gltf {

// The values are glTF's.
enum class ComponentType : uint16_t {
  kInt8 = 5120,
  kUint8 = 5121,
  kInt16 = 5122,
  kUint16 = 5123,
  kUint32 = 5125,
  kFloat = 5126,
};

// Returns nothing if `code` is not a ComponentType.
std::optional<ComponentType> ToComponentType(size_t code);
size_t GetComponentBytes(ComponentType type);
inline bool IsUnsignedInteger(ComponentType type) {
  return type == ComponentType::kUint8 || type == ComponentType::kUint16 ||
         type == ComponentType::kUint32;
}

struct StridedArray {
  const char* data = nullptr;  // null if all elements are zero
  size_t stride = 0;
  ComponentType type = ComponentType::kFloat;
};

// All of its elements are within their buffers.
struct Accessor {
  // Writes the elements from `first` to `first + read_count` to `output`, where they are
  // `output_stride` components apart. `Component` is float, or uint32_t for unsigned integers.
  // The elements without data are left unchanged.
  template <typename Component>
  void Read(size_t first, size_t read_count, Component* output, size_t output_stride) const;

  // Returns the index of the element that the sparse value `index` replaces.
  uint32_t GetSparseIndex(size_t index) const;

  size_t count = 0;
  size_t component_count = 1;
  bool is_normalized = false;
  StridedArray values;

  size_t sparse_count = 0;
  StridedArray sparse_indices;
  StridedArray sparse_values;
};

}  // namespace tessera::model::gltf
