#include "common/model/gltf/accessor.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

namespace tessera::model::gltf {
namespace {

// Returns the result of `function` for a zero of the C++ type that corresponds to `type`.
template <typename Function>
auto DispatchComponentType(ComponentType type, const Function& function) {
  switch (type) {
    case ComponentType::kInt8:
      return function(int8_t{});
    case ComponentType::kUint8:
      return function(uint8_t{});
    case ComponentType::kInt16:
      return function(int16_t{});
    case ComponentType::kUint16:
      return function(uint16_t{});
    case ComponentType::kUint32:
      return function(uint32_t{});
    default:
      return function(float{});
  }
}

template <typename Component, typename Stored>
Component ConvertComponent(Stored value, bool is_normalized) {
  if constexpr (std::is_floating_point_v<Component> && std::is_integral_v<Stored>) {
    constexpr auto kOne = static_cast<float>(std::numeric_limits<Stored>::max());
    if (is_normalized) return std::max(static_cast<float>(value) / kOne, -1.0F);
  }
  return static_cast<Component>(value);
}

template <typename Component>
void ConvertElements(const StridedArray& array, size_t first, size_t count, size_t component_count,
                     bool is_normalized, Component* output, size_t output_stride) {
  DispatchComponentType(array.type, [&](auto value) {
    for (size_t i = 0; i < count; ++i) {
      const char* const element = array.data + (first + i) * array.stride;
      for (size_t component = 0; component < component_count; ++component) {
        std::memcpy(&value, element + component * sizeof(value), sizeof(value));
        output[i * output_stride + component] = ConvertComponent<Component>(value, is_normalized);
      }
    }
  });
}

}  // namespace

std::optional<ComponentType> ToComponentType(size_t code) {
  if (code < 5120 || code > 5126 || code == 5124) return std::nullopt;
  return static_cast<ComponentType>(code);
}

size_t GetComponentBytes(ComponentType type) {
  return DispatchComponentType(type, [](auto value) { return sizeof(value); });
}

uint32_t Accessor::GetSparseIndex(size_t index) const {
  uint32_t element_index = 0;
  ConvertElements(sparse_indices, index, 1, 1, /*is_normalized=*/false, &element_index, 1);
  return element_index;
}

template <typename Component>
void Accessor::Read(size_t first, size_t read_count, Component* output,
                    size_t output_stride) const {
  if (values.data != nullptr) {
    ConvertElements(values, first, read_count, component_count, is_normalized, output,
                    output_stride);
  }
  for (size_t i = 0; i < sparse_count; ++i) {
    const size_t offset = GetSparseIndex(i) - first;
    if (offset >= read_count) continue;
    ConvertElements(sparse_values, i, 1, component_count, is_normalized,
                    output + offset * output_stride, output_stride);
  }
}

template void Accessor::Read(size_t, size_t, float*, size_t) const;
template void Accessor::Read(size_t, size_t, uint32_t*, size_t) const;

}  // namespace tessera::model::gltf
