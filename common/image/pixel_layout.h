// The memory layout of an image's pixels, from the worker that renders them to the file writer.
//
// An image is written in bands of 16 scan lines, the size of one ZIP chunk of an EXR. A strip is
// any rectangle within one band. Its bytes are ordered by scan line, then by channel, then by
// column, as in an EXR. For 8-bit formats, a single channel contains whole pixels.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/image/channel.h"
#include "common/image/display_transform.h"
#include "common/image/rect.h"
#include "proto/render_settings.pb.h"

namespace tessera::image {

inline constexpr int kBandHeight = 16;

enum class PixelType : uint8_t {
  kRgb8,   // three bytes: `channel` and the next two
  kRgba8,  // four bytes, with colors that are not premultiplied
  kHalf,
  kFloat,
};

struct ChannelLayout {
  std::string name;
  Channel channel;
  PixelType pixel_type;

  int bytes_per_pixel() const {
    if (pixel_type == PixelType::kRgb8) return 3;
    return pixel_type == PixelType::kHalf ? 2 : 4;
  }
};

class PixelLayout {
 public:
  // `settings` must have passed ValidateSettings.
  PixelLayout(int width, int height, const proto::RenderSettings& settings);

  const Rect& display_window() const { return display_window_; }
  // The region of the image that is rendered and stored.
  const Rect& data_window() const { return data_window_; }
  const proto::RenderSettings& settings() const { return settings_; }
  // The format of the rendered file. If it is to be denoised, that is a compressed EXR.
  proto::ImageFormat format() const {
    return settings_.denoise() ? proto::EXR : settings_.format();
  }
  bool has_zip_compression() const {
    return format() == proto::EXR && (settings_.denoise() || !settings_.uncompressed());
  }
  const DisplayTransform& display_transform() const { return display_transform_; }
  const std::vector<ChannelLayout>& channels() const { return channels_; }
  // Returns the index in channels() of `channel`, which must be there.
  size_t FindChannelIndex(Channel channel) const;
  size_t GetByteCount(const Rect& rect) const { return rect.area() * bytes_per_pixel_; }

  int band_count() const { return DivideRoundingUp(data_window_.height, kBandHeight); }
  int GetBandIndex(int y) const { return (y - data_window_.y) / kBandHeight; }
  Rect GetBandRect(int band_index) const;
  bool IsFullBand(const Rect& strip) const { return strip == GetBandRect(GetBandIndex(strip.y)); }
  // Splits `rect` at the band boundaries, and returns the strips from top to bottom.
  std::vector<Rect> SplitIntoStrips(const Rect& rect) const;

  // Returns the offset, in the bytes of `strip`, of one channel of the image's pixel (x, y).
  size_t GetByteOffset(const Rect& strip, size_t channel_index, int x, int y) const {
    return (static_cast<size_t>(y - strip.y) * bytes_per_pixel_ + channel_offsets_[channel_index]) *
               strip.width +
           static_cast<size_t>(x - strip.x) * channels_[channel_index].bytes_per_pixel();
  }
  // Copies the raw `pixels` of `strip` into `band_pixels`, the raw bytes of the band that contains
  // it.
  void CopyStripToBand(const Rect& strip, const std::string& pixels,
                       std::string& band_pixels) const;

  // Converts the raw `pixels` of a full band to the input of ImageWriter::WriteBand.
  std::string EncodeBand(std::string pixels) const;
  // Returns whether a worker applies EncodeBand's compression to `strip` before sending it.
  bool IsCompressed(const Rect& strip) const;

 private:
  Rect display_window_;
  Rect data_window_;
  proto::RenderSettings settings_;
  DisplayTransform display_transform_;
  std::vector<ChannelLayout> channels_;
  std::vector<size_t> channel_offsets_;
  size_t bytes_per_pixel_ = 0;
};

}  // namespace tessera::image
