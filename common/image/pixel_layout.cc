#include "common/image/pixel_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "common/image/codec/exr_compression.h"
#include "common/image/cryptomatte.h"
#include "common/image/rect_proto.h"
#include "common/image/render_settings.h"

namespace tessera::image {

namespace {

std::vector<ChannelLayout> GetColorChannels(const std::string& layer_name, Channel red,
                                            PixelType pixel_type) {
  return {{layer_name + ".R", red, pixel_type},
          {layer_name + ".G", OffsetChannel(red, 1), pixel_type},
          {layer_name + ".B", OffsetChannel(red, 2), pixel_type}};
}

// Each numbered RGBA layer holds the ID and the coverage of two ranks.
std::vector<ChannelLayout> GetCryptomatteChannels() {
  std::vector<ChannelLayout> channels;
  for (int layer = 0; layer < kCryptomatteLayerCount; ++layer) {
    for (int index = 0; index < 2 * kCryptomatteRankCount; ++index) {
      channels.push_back(
          {fmt::format("{}{:02}.{}", kCryptomatteLayerNames[layer], index / 4, "RGBA"[index % 4]),
           OffsetChannel(GetCryptomatteChannel(layer, 0), index), PixelType::kFloat});
    }
  }
  return channels;
}

std::vector<ChannelLayout> GetPassChannels(proto::Pass pass, PixelType color_type) {
  using enum Channel;
  using enum PixelType;
  switch (pass) {
    case proto::DEPTH:
      return {{"Z", kDepth, kFloat}};
    case proto::NORMAL:
      return {{"N.X", kNormalX, color_type},
              {"N.Y", kNormalY, color_type},
              {"N.Z", kNormalZ, color_type}};
    case proto::POSITION:
      return {
          {"P.X", kPositionX, kFloat}, {"P.Y", kPositionY, kFloat}, {"P.Z", kPositionZ, kFloat}};
    case proto::UV:
      return {{"uv.U", kU, kFloat}, {"uv.V", kV, kFloat}};
    case proto::ALBEDO:
      return GetColorChannels("albedo", kAlbedoRed, color_type);
    case proto::ID:
      return {{"id", kId, kFloat}};
    case proto::EMISSION:
      return GetColorChannels("emission", kEmissionRed, color_type);
    case proto::DIRECT:
      return GetColorChannels("direct", kDirectRed, color_type);
    case proto::INDIRECT:
      return GetColorChannels("indirect", kIndirectRed, color_type);
    case proto::CRYPTOMATTE:
      return GetCryptomatteChannels();
    default:
      return {{"R", kRed, color_type},
              {"G", kGreen, color_type},
              {"B", kBlue, color_type},
              {"A", kAlpha, color_type}};
  }
}

std::vector<ChannelLayout> GetChannelLayouts(proto::ImageFormat format,
                                             const proto::RenderSettings& settings) {
  if (format == proto::PNG && settings.transparent())
    return {{"RGBA", Channel::kRed, PixelType::kRgba8}};
  if (format != proto::EXR) return {{"RGB", Channel::kRed, PixelType::kRgb8}};
  std::vector<ChannelLayout> channels;
  for (int pass = proto::NO_PASS; pass <= proto::Pass_MAX; ++pass) {
    if (pass != proto::NO_PASS && !IsPassStored(settings, static_cast<proto::Pass>(pass))) continue;
    const PixelType color_type = settings.full_float() ? PixelType::kFloat : PixelType::kHalf;
    std::ranges::copy(GetPassChannels(static_cast<proto::Pass>(pass), color_type),
                      std::back_inserter(channels));
  }
  // An EXR stores its channels sorted by name.
  std::ranges::sort(channels, {}, &ChannelLayout::name);
  return channels;
}

}  // namespace

PixelLayout::PixelLayout(int width, int height, const proto::RenderSettings& settings)
    : display_window_{0, 0, width, height},
      data_window_(display_window_),
      settings_(settings),
      display_transform_(DisplayTransform::FromSettings(settings)),
      channels_(GetChannelLayouts(format(), settings)) {
  if (settings.has_region()) data_window_ = RectFromProto(settings.region());
  for (const ChannelLayout& channel : channels_) {
    channel_offsets_.push_back(bytes_per_pixel_);
    bytes_per_pixel_ += channel.bytes_per_pixel();
  }
}

size_t PixelLayout::FindChannelIndex(Channel channel) const {
  return std::ranges::find(channels_, channel, &ChannelLayout::channel) - channels_.begin();
}

Rect PixelLayout::GetBandRect(int band_index) const {
  return IntersectRects(data_window_, {data_window_.x, data_window_.y + band_index * kBandHeight,
                                       data_window_.width, kBandHeight});
}

std::vector<Rect> PixelLayout::SplitIntoStrips(const Rect& rect) const {
  std::vector<Rect> strips;
  for (int band = GetBandIndex(rect.y); band <= GetBandIndex(rect.bottom() - 1); ++band) {
    strips.push_back(IntersectRects(rect, GetBandRect(band)));
  }
  return strips;
}

void PixelLayout::CopyStripToBand(const Rect& strip, const std::string& pixels,
                                  std::string& band_pixels) const {
  const Rect band = GetBandRect(GetBandIndex(strip.y));
  for (int y = strip.y; y < strip.bottom(); ++y) {
    for (size_t channel_index = 0; channel_index < channels_.size(); ++channel_index) {
      std::copy_n(&pixels[GetByteOffset(strip, channel_index, strip.x, y)],
                  strip.width * channels_[channel_index].bytes_per_pixel(),
                  &band_pixels[GetByteOffset(band, channel_index, strip.x, y)]);
    }
  }
}

std::string PixelLayout::EncodeBand(std::string pixels) const {
  if (IsCompressed(GetBandRect(0))) return CompressExrChunk(std::move(pixels));
  return pixels;
}

bool PixelLayout::IsCompressed(const Rect& strip) const {
  return has_zip_compression() && IsFullBand(strip);
}

}  // namespace tessera::image
