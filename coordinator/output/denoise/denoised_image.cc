#include "coordinator/output/denoise/denoised_image.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/image/float_sample.h"
#include "coordinator/output/denoise/noisy_image.h"

namespace tessera::output {
namespace {

using image::Channel;

// Returns `channel_count` channels from `first_channel`, interleaved.
std::vector<float> DecodeChannels(const NoisyImage& noisy, Channel first_channel,
                                  int channel_count) {
  const image::PixelLayout& layout = noisy.header.layout;
  const image::Rect& window = layout.data_window();
  std::vector<float> samples(channel_count * window.area());
  for (int offset = 0; offset < channel_count; ++offset) {
    const size_t channel_index = layout.FindChannelIndex(OffsetChannel(first_channel, offset));
    size_t index = offset;
    for (int y = window.y; y < window.bottom(); ++y) {
      for (int x = window.x; x < window.right(); ++x, index += channel_count) {
        samples[index] =
            DecodeFloatSample(&noisy.pixels[layout.GetByteOffset(window, channel_index, x, y)],
                              layout.channels()[channel_index].pixel_type);
      }
    }
  }
  return samples;
}

// Returns the raw pixels of `band` of the EXR with `layout`. Its color is `color`, and its other
// channels are those of `noisy`.
std::string MakeExrBand(const NoisyImage& noisy, const image::PixelLayout& layout,
                        const image::Rect& band, std::span<const float> color) {
  const image::PixelLayout& noisy_layout = noisy.header.layout;
  std::string bytes(layout.GetByteCount(band), '\0');
  for (size_t channel_index = 0; channel_index < layout.channels().size(); ++channel_index) {
    const image::ChannelLayout& channel = layout.channels()[channel_index];
    const size_t noisy_index = noisy_layout.FindChannelIndex(channel.channel);
    for (int y = band.y; y < band.bottom(); ++y) {
      char* const row = &bytes[layout.GetByteOffset(band, channel_index, band.x, y)];
      if (channel.channel > Channel::kBlue) {
        std::copy_n(
            &noisy.pixels[noisy_layout.GetByteOffset(layout.data_window(), noisy_index, band.x, y)],
            band.width * channel.bytes_per_pixel(), row);
        continue;
      }
      for (int x = 0; x < band.width; ++x) {
        EncodeFloatSample(
            color[3 * ((y - band.y) * band.width + x) + static_cast<int>(channel.channel)],
            channel.pixel_type, row + x * channel.bytes_per_pixel());
      }
    }
  }
  return bytes;
}

}  // namespace

absl::Status WriteDenoisedImage(const proto::ImageBegin& image,
                                const std::filesystem::path& noisy_path, Denoiser& denoiser,
                                sys::AtomicFile& file) {
  ASSIGN_OR_RETURN(const NoisyImage noisy,
                   ReadNoisyImage(noisy_path, static_cast<int>(image.width()),
                                  static_cast<int>(image.height())));
  const image::Rect window = noisy.header.layout.data_window();
  std::vector<float> color = DecodeChannels(noisy, Channel::kRed, 3);
  RETURN_IF_ERROR(denoiser.DenoiseColor(window.width, window.height, color,
                                        DecodeChannels(noisy, Channel::kAlbedoRed, 3),
                                        DecodeChannels(noisy, Channel::kNormalX, 3)));
  const std::vector<float> alpha = DecodeChannels(noisy, Channel::kAlpha, 1);
  // The denoiser leaves a haze over an empty background, which a composite would add.
  for (size_t pixel = 0; pixel < alpha.size(); ++pixel) {
    if (alpha[pixel] == 0) std::fill_n(&color[3 * pixel], 3, 0.0F);
  }

  image::ImageHeader header = noisy.header;
  proto::RenderSettings settings = header.layout.settings();
  settings.clear_denoise();
  header.layout = image::PixelLayout(header.layout.display_window().width,
                                     header.layout.display_window().height, settings);
  header.digest = image.digest();
  const image::PixelLayout& layout = header.layout;
  const bool has_alpha_byte = layout.channels().front().pixel_type == image::PixelType::kRgba8;
  absl::Status status;
  const std::unique_ptr<image::ImageWriter> writer = image::ImageWriter::Create(
      header,
      [&](uint64_t offset, const std::string& bytes) { status.Update(file.Write(offset, bytes)); });
  for (int band_index = 0; band_index < layout.band_count() && status.ok(); ++band_index) {
    const image::Rect band = layout.GetBandRect(band_index);
    const size_t first_pixel = static_cast<size_t>(band.y - window.y) * window.width;
    const auto band_color = std::span(color).subspan(3 * first_pixel);
    std::string pixels = layout.format() == proto::EXR
                             ? MakeExrBand(noisy, layout, band, band_color)
                             : QuantizePixels(layout.display_transform(), band, band_color,
                                              std::span(alpha).subspan(
                                                  first_pixel, has_alpha_byte ? band.area() : 0));
    writer->WriteBand(band_index, layout.EncodeBand(std::move(pixels)));
  }
  return status;
}

}  // namespace tessera::output
