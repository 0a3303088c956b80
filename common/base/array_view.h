// A pointer to constant elements, and their count. Its layout is the same on every device, so
// structures that contain it can be copied to one.
#pragma once

#include <cstddef>

namespace tessera {

template <typename T>
class ArrayView {
 public:
  constexpr ArrayView() = default;
  constexpr ArrayView(const T* data, size_t size) : data_(data), size_(size) {}
  // `container` must outlive the view.
  template <typename Container>
    requires requires(const Container& container) { container.data(); }
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr ArrayView(const Container& container) : ArrayView(container.data(), container.size()) {}

  constexpr const T& operator[](size_t index) const { return data_[index]; }

  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }

  constexpr ArrayView Slice(size_t offset, size_t count) const { return {data_ + offset, count}; }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace tessera
