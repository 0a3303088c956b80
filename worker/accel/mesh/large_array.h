// An uninitialized array that is aligned to cache lines, and is in huge pages if it is large.
// Incoherent rays read a BVH at random, so with small pages most of its reads would miss the TLB.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <type_traits>

namespace tessera::accel {

template <typename T>
class LargeArray {
 public:
  static_assert(std::is_trivially_copyable_v<T>);

  LargeArray() = default;
  explicit LargeArray(size_t size) : size_(size) {
    constexpr size_t kHugePageBytes = 2 << 20;
    const size_t byte_count = size * sizeof(T);
    const bool is_large = byte_count >= kHugePageBytes;
    const std::align_val_t alignment{is_large ? kHugePageBytes : 64};
    data_ = {static_cast<T*>(::operator new(byte_count, alignment)), Deleter{alignment}};
    if (is_large) madvise(data_.get(), byte_count, MADV_HUGEPAGE);
  }

  T& operator[](size_t index) const { return data_.get()[index]; }
  T* data() const { return data_.get(); }
  size_t size() const { return size_; }
  std::span<T> GetSpan() const { return {data(), size_}; }

 private:
  struct Deleter {
    void operator()(T* data) const { ::operator delete(data, alignment); }

    std::align_val_t alignment;
  };

  std::unique_ptr<T, Deleter> data_{nullptr, Deleter{}};
  size_t size_ = 0;
};

}  // namespace tessera::accel
