#include "worker/device/cpu/pixel_encoder.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <vector>

#include "common/image/display_transform-inl.h"

SIMD_BEGIN_TARGET();
namespace tessera::device::SIMD_NAMESPACE {
namespace {

using namespace kernel::SIMD_NAMESPACE;
using image::SIMD_NAMESPACE::PackRgb8;
using image::SIMD_NAMESPACE::PackRgba8;

// Clamps to the largest half, and rounds to nearest even. Highway's own conversion rounds
// differently on different targets.
SIMD_INLINE VInt ConvertToHalf(VFloat value) {
  const VFloat magnitude = Clamp(Abs(value), 0, 65504);
  const VInt bits = BitCast<int32_t>(magnitude);
  const VInt normal = (bits + ((bits >> 13) & 1) + (0xFFF - (112 << 23))) >> 13;
  // The unit in the last place of a float near 0.5 is that of a subnormal half.
  const VInt subnormal = BitCast<int32_t>(magnitude + 0.5F) - std::bit_cast<int32_t>(0.5F);
  return Select(magnitude < 0x1p-14F, subnormal, normal) | Select(value < 0, VInt(0x8000), 0);
}

// Writes the low `kBytes` of `encode(index)` for each pixel of `block`, as channel `channel_index`.
template <int kBytes, typename Encode>
SIMD_INLINE void StoreChannel(const image::Rect& block, const StripBuffer& strip,
                              size_t channel_index, const Encode& encode) {
  constexpr int kGroupSide = Film::kGroupSide;
  // Packs each row of a group to the front of its 16 bytes.
  alignas(16) static constexpr auto kPackIndices = [] {
    std::array<uint8_t, 16> indices{};
    for (int i = 0; i < kGroupSide * kBytes; ++i) indices[i] = i / kBytes * 4 + i % kBytes;
    return indices;
  }();
  const auto pack_indices = hn::LoadDup128(hn::ScalableTag<uint8_t>(), kPackIndices.data());
  SoaArray<int32_t> encoded;
  for (int index = 0; index < Film::GetPaddedPixelCount(block); index += kSimdWidth) {
    encoded.Store(index,
                  hn::BitCast(VInt::Tag(), hn::TableLookupBytes(encode(index).raw, pack_indices)));
  }

  const int full_groups_width = block.width / kGroupSide * kGroupSide;
  for (int y = 0; y < block.height; ++y) {
    char* const row =
        strip.data + strip.layout.GetByteOffset(strip.rect, channel_index, block.x, block.y + y);
    for (int x = 0; x < full_groups_width; x += kGroupSide) {
      std::memcpy(row + x * kBytes, &encoded.values[Film::GetGroupRowIndex(x, y)],
                  kGroupSide * kBytes);
    }
    if (full_groups_width == block.width) continue;
    std::memcpy(row + full_groups_width * kBytes,
                &encoded.values[Film::GetGroupRowIndex(full_groups_width, y)],
                (block.width - full_groups_width) * kBytes);
  }
}

}  // namespace

void EncodePixels(const Film& film, const image::Rect& block, const StripBuffer& strip) {
  const std::vector<image::ChannelLayout>& channels = strip.layout.channels();
  const image::DisplayTransform& transform = strip.layout.display_transform();
  const auto get_coordinates = [&](int index) SIMD_LAMBDA {
    auto [column, row] = Film::GetPixelCoordinates(index);
    return Film::PixelCoordinates{column + block.x, row + block.y};
  };
  for (size_t channel_index = 0; channel_index < channels.size(); ++channel_index) {
    const SoaArray<float>* const source = &film[channels[channel_index].channel];
    switch (channels[channel_index].pixel_type) {
      case image::PixelType::kRgb8:
        StoreChannel<3>(block, strip, channel_index, [&](int index) SIMD_LAMBDA {
          auto [x, y] = get_coordinates(index);
          return PackRgb8(transform, film.LoadVector(Channel::kRed, index), x, y);
        });
        break;
      case image::PixelType::kRgba8:
        StoreChannel<4>(block, strip, channel_index, [&](int index) SIMD_LAMBDA {
          auto [x, y] = get_coordinates(index);
          return PackRgba8(transform, film.LoadVector(Channel::kRed, index),
                           film[Channel::kAlpha].Load(index), x, y);
        });
        break;
      case image::PixelType::kHalf:
        StoreChannel<2>(block, strip, channel_index,
                        [&](int index) SIMD_LAMBDA { return ConvertToHalf(source->Load(index)); });
        break;
      case image::PixelType::kFloat:
        StoreChannel<4>(block, strip, channel_index, [&](int index) SIMD_LAMBDA {
          // NaN and -0 become 0.
          return BitCast<int32_t>(Select(Abs(source->Load(index)) > 0, source->Load(index), 0));
        });
    }
  }
}

}  // namespace tessera::device::SIMD_NAMESPACE
SIMD_END_TARGET();
