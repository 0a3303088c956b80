// A fixed-size array that needs no standard container, so that any device's compiler accepts the
// kernel's headers. It is an aggregate with the layout of T[kSize].
#pragma once

#include <cstddef>

namespace tessera {

template <typename T, size_t kSize>
struct Array {
  static constexpr size_t size() { return kSize; }

  constexpr T& operator[](size_t index) { return elements[index]; }
  constexpr const T& operator[](size_t index) const { return elements[index]; }

  constexpr T* data() { return elements; }
  constexpr const T* data() const { return elements; }
  constexpr T* begin() { return elements; }
  constexpr const T* begin() const { return elements; }
  constexpr T* end() { return elements + kSize; }
  constexpr const T* end() const { return elements + kSize; }

  bool operator==(const Array&) const = default;

  T elements[kSize];  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace tessera
