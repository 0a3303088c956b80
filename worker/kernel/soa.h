// Structure-of-arrays storage for the rays of one block of pixels, sized to stay in cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/array.h"
#include "worker/kernel/base.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

inline constexpr int kBlockWidth = 32;
inline constexpr int kBlockHeight = 16;

#ifdef TESSERA_GPU_THREAD
// A GPU thread's queues hold one ray. They ignore indices, so that they can stay in registers.
inline constexpr int kPixelsPerBlock = 1;

template <typename T, size_t kSize>
struct QueueStorage {
  SIMD_INLINE T& operator[](size_t /*index*/) { return element; }
  SIMD_INLINE const T& operator[](size_t /*index*/) const { return element; }

  T element;
};
#else
inline constexpr int kPixelsPerBlock = kBlockWidth * kBlockHeight;

template <typename T, size_t kSize>
using QueueStorage = Array<T, kSize>;
#endif

inline constexpr int kMaxPackets = kPixelsPerBlock / kSimdWidth;

template <typename T>
using PerPacket = QueueStorage<T, kMaxPackets>;

// One value for each ray. `index` is that of a vector's first lane.
template <typename T>
struct alignas(kPixelsPerBlock == 1 ? alignof(T) : 64) SoaArray {
  SIMD_INLINE SimdVector<T> Load(int index) const { return SimdVector<T>::Load(&values[index]); }
  SIMD_INLINE void Store(int index, NonDeduced<T> vector) { vector.Store(&values[index]); }
  SIMD_INLINE void MaskedStore(int index, VMask lanes, NonDeduced<T> vector) {
    Store(index, Select(lanes, vector, Load(index)));
  }
  // Stores the selected `lanes` consecutively, and overwrites up to a vector's worth after them.
  SIMD_INLINE void CompressStore(int index, VMask lanes, NonDeduced<T> vector) {
    if (lanes.All()) return Store(index, vector);
    vector.CompressStore(lanes, &values[index]);
  }
  SIMD_INLINE void Exchange(int first_index, int second_index) {
    const T first = values[first_index];
    values[first_index] = values[second_index];
    values[second_index] = first;
  }

  // The padding takes a store of the widest vector at the last index.
  QueueStorage<T, kPixelsPerBlock + 16> values;
};

struct SoaArray3 {
  SIMD_INLINE VFloat3 Load(int index) const {
    return {components[0].Load(index), components[1].Load(index), components[2].Load(index)};
  }
  SIMD_INLINE void Store(int index, const VFloat3& vector) {
    components[0].Store(index, vector.x);
    components[1].Store(index, vector.y);
    components[2].Store(index, vector.z);
  }
  SIMD_INLINE void MaskedStore(int index, VMask lanes, const VFloat3& vector) {
    Store(index, Select(lanes, vector, Load(index)));
  }
  SIMD_INLINE void CompressStore(int index, VMask lanes, const VFloat3& vector) {
    components[0].CompressStore(index, lanes, vector.x);
    components[1].CompressStore(index, lanes, vector.y);
    components[2].CompressStore(index, lanes, vector.z);
  }
  SIMD_INLINE void Exchange(int first_index, int second_index) {
    for (SoaArray<float>& component : components) component.Exchange(first_index, second_index);
  }

  Array<SoaArray<float>, 3> components;
};

// Whether ascending `indices`, of which `remaining_count` are valid, start with a full vector of
// consecutive values.
SIMD_INLINE bool IsContiguous(const int32_t* indices, int remaining_count) {
  return remaining_count >= kSimdWidth && indices[kSimdWidth - 1] - indices[0] == kSimdWidth - 1;
}

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
