// Loads adjacent fields from a different structure in each lane, which is much faster than a gather
// instruction for each field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "common/base/array.h"
#include "common/simd/simd-inl.h"

SIMD_BEGIN_TARGET();
namespace tessera::simd::SIMD_NAMESPACE {

// One element of an array of structures in each lane.
template <typename Record>
class RecordGather {
 public:
  // The index in every lane must be valid and not negative.
  SIMD_INLINE RecordGather(const Record* records, VInt indices)
      : records_(records), indices_(indices.ToArray()) {}

  // Returns the four consecutive 32-bit fields from `byte_offset` in each lane's record.
  SIMD_INLINE Array<VFloat, 4> LoadQuad(size_t byte_offset = 0) const {
#ifdef TESSERA_SIMD_HIGHWAY
    // Transposes the 4×4 matrix in each 128-bit block.
    const hn::ScalableTag<float> tag;
    const auto row0 = LoadBlocks<kSimdWidth>(0, byte_offset);
    const auto row1 = LoadBlocks<kSimdWidth>(1, byte_offset);
    const auto row2 = LoadBlocks<kSimdWidth>(2, byte_offset);
    const auto row3 = LoadBlocks<kSimdWidth>(3, byte_offset);
    const auto even_lower = hn::InterleaveLower(tag, row0, row2);
    const auto even_upper = hn::InterleaveUpper(tag, row0, row2);
    const auto odd_lower = hn::InterleaveLower(tag, row1, row3);
    const auto odd_upper = hn::InterleaveUpper(tag, row1, row3);
    return {VFloat(hn::InterleaveLower(tag, even_lower, odd_lower)),
            VFloat(hn::InterleaveUpper(tag, even_lower, odd_lower)),
            VFloat(hn::InterleaveLower(tag, even_upper, odd_upper)),
            VFloat(hn::InterleaveUpper(tag, even_upper, odd_upper))};
#else
    Array<float, 4> fields;
    std::memcpy(fields.data(), GetAddress(0, byte_offset), sizeof(fields));
    return {fields[0], fields[1], fields[2], fields[3]};
#endif
  }

 private:
  SIMD_INLINE const float* GetAddress(int lane, size_t byte_offset) const {
    const Record* const record = records_ + static_cast<uint32_t>(indices_[lane]);
    return reinterpret_cast<const float*>(reinterpret_cast<const char*>(record) + byte_offset);
  }

#ifdef TESSERA_SIMD_HIGHWAY
  // Returns the quads of every fourth lane from `first_lane`, as `kFloatCount` floats.
  template <int kFloatCount>
  SIMD_INLINE auto LoadBlocks(int first_lane, size_t byte_offset) const {
    const hn::FixedTag<float, kFloatCount> tag;
    if constexpr (kFloatCount == 4) {
      return hn::LoadU(tag, GetAddress(first_lane, byte_offset));
    } else {
      return hn::Combine(tag,
                         LoadBlocks<kFloatCount / 2>(first_lane + kFloatCount / 2, byte_offset),
                         LoadBlocks<kFloatCount / 2>(first_lane, byte_offset));
    }
  }
#endif

  const Record* records_;
  Array<int32_t, kSimdWidth> indices_;
};

}  // namespace tessera::simd::SIMD_NAMESPACE
SIMD_END_TARGET();
