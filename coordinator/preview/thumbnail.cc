#include "coordinator/preview/thumbnail.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <memory>
#include <optional>
#include <utility>

#include "common/image/codec/exr_compression.h"
#include "common/image/codec/image_validation.h"
#include "common/image/float_sample.h"
#include "common/image/image_reader.h"
#include "common/image/image_writer.h"
#include "common/scene/scene.h"

namespace tessera::preview {
namespace {

constexpr int kMaxSamplesPerAxis = 4;

// The tone mapper's output for this radiance is within 1% of its peak.
constexpr float kMaxToneMappedValue = 8;

float DecodeSample(const char* bytes, image::PixelType pixel_type) {
  if (pixel_type == image::PixelType::kRgb8 || pixel_type == image::PixelType::kRgba8) {
    return static_cast<float>(static_cast<uint8_t>(*bytes)) / UINT8_MAX;
  }
  return DecodeFloatSample(bytes, pixel_type);
}

std::string EncodeRgbAsPng(int width, int height, const std::string& rgb) {
  proto::RenderSettings settings;
  settings.set_format(proto::PNG);
  const image::PixelLayout layout(width, height, settings);
  std::string png;
  const auto writer = image::ImageWriter::Create(
      {layout}, [&](uint64_t, const std::string& bytes) { png += bytes; });
  for (int band_index = 0; band_index < layout.band_count(); ++band_index) {
    const image::Rect band = layout.GetBandRect(band_index);
    writer->WriteBand(band_index, rgb.substr(3 * width * band.y, layout.GetByteCount(band)));
  }
  return png;
}

}  // namespace

void Thumbnail::PixelAccumulator::AddSample(const Color& color, float max_value) {
  for (int i = 0; i < 3; ++i) color_sum[i] += color[i] > 0 ? std::min(color[i], max_value) : 0;
  ++sample_count;
}

Thumbnail::Thumbnail(int source_width, int source_height, image::DisplayTransform transform)
    : downscale_factor_(
          image::DivideRoundingUp(std::max(source_width, source_height), kMaxDimension)),
      sample_stride_(image::DivideRoundingUp(downscale_factor_, kMaxSamplesPerAxis)),
      width_(image::DivideRoundingUp(source_width, downscale_factor_)),
      height_(image::DivideRoundingUp(source_height, downscale_factor_)),
      transform_(std::move(transform)),
      max_sample_value_((transform_.has_tone_mapping ? kMaxToneMappedValue : 1) /
                        transform_.exposure_scale),
      accumulators_(width_ * height_) {}

Thumbnail::Thumbnail(const image::PixelLayout& layout)
    : Thumbnail(
          layout.data_window().width, layout.data_window().height,
          layout.format() == proto::EXR ? layout.display_transform() : image::DisplayTransform()) {}

template <typename ColorGetter>
void Thumbnail::AddRow(int y, int begin_x, int end_x, const ColorGetter& get_color) {
  if (!IsRowSampled(y)) return;
  PixelAccumulator* accumulator =
      &accumulators_[y / downscale_factor_ * width_ + begin_x / downscale_factor_];
  for (int left = begin_x - begin_x % downscale_factor_; left < end_x;
       left += downscale_factor_, ++accumulator) {
    for (int x = left; x < std::min(left + downscale_factor_, end_x); x += sample_stride_) {
      if (x >= begin_x) accumulator->AddSample(get_color(x - begin_x), max_sample_value_);
    }
  }
}

absl::StatusOr<Thumbnail> Thumbnail::FromFile(const std::filesystem::path& path,
                                              const proto::RenderSettings& settings) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return SystemError("cannot read {}", path.string());
  const absl::StatusOr<std::unique_ptr<image::ImageReader>> opened = image::ImageReader::Open(file);
  if (!opened.ok()) {
    return DataLossError("{} is corrupt: {}", path.string(), GetMessage(opened.status()));
  }
  image::ImageReader& reader = **opened;
  // No output image is larger, and the limit bounds the row buffer.
  if (std::max(reader.width(), reader.height()) > scene::kMaxImageDimension) {
    return DataLossError("{} is corrupt: its size of {}x{} exceeds the limit of {} on a side",
                         path.string(), reader.width(), reader.height(), scene::kMaxImageDimension);
  }
  Thumbnail thumbnail(static_cast<int>(reader.width()), static_cast<int>(reader.height()),
                      reader.is_linear()
                          ? image::DisplayTransform::ForExr(settings, image::IsPathTracedExr(path))
                          : image::DisplayTransform());
  for (int y = 0; y < reader.height(); ++y) {
    if (!thumbnail.IsRowSampled(y)) continue;
    const absl::StatusOr<image::Bitmap> row = reader.ReadRows(y, 1);
    if (!row.ok()) break;
    const std::vector<float>& rgb = row->rgb;
    thumbnail.AddRow(y, 0, row->width,
                     [&](int x) { return Color{rgb[3 * x], rgb[3 * x + 1], rgb[3 * x + 2]}; });
  }
  return thumbnail;
}

void Thumbnail::AddStrip(const image::PixelLayout& layout, const image::Rect& strip,
                         const std::string& bytes) {
  const size_t raw_size = layout.GetByteCount(strip);
  const std::optional<std::string> decompressed =
      bytes.size() < raw_size ? image::DecompressExrChunk(bytes, raw_size) : std::nullopt;
  const std::string& pixels = decompressed ? *decompressed : bytes;
  if (pixels.size() != raw_size) return;

  const image::ChannelLayout& red =
      layout.channels()[layout.FindChannelIndex(image::Channel::kRed)];
  const int begin_x = strip.x - layout.data_window().x;
  for (int y = strip.y; y < strip.bottom(); ++y) {
    const auto get_row = [&](image::Channel channel) {
      return &pixels[layout.GetByteOffset(strip, layout.FindChannelIndex(channel), strip.x, y)];
    };
    const char* const red_row = get_row(image::Channel::kRed);
    const std::array rows =
        layout.format() != proto::EXR
            ? std::array{red_row, red_row + 1, red_row + 2}
            : std::array{red_row, get_row(image::Channel::kGreen), get_row(image::Channel::kBlue)};
    AddRow(y - layout.data_window().y, begin_x, begin_x + strip.width, [&](int x) {
      Color color;
      for (int i = 0; i < 3; ++i) {
        color[i] = DecodeSample(rows[i] + x * red.bytes_per_pixel(), red.pixel_type);
      }
      return color;
    });
  }
}

bool Thumbnail::HasGapsAbove(int source_row) const {
  return std::any_of(
      accumulators_.begin(), accumulators_.begin() + source_row / downscale_factor_ * width_,
      [](const PixelAccumulator& accumulator) { return accumulator.sample_count == 0; });
}

void Thumbnail::FillGapsFrom(const Thumbnail& other) {
  if (other.accumulators_.size() != accumulators_.size()) return;
  for (size_t i = 0; i < accumulators_.size(); ++i) {
    if (accumulators_[i].sample_count == 0) accumulators_[i] = other.accumulators_[i];
  }
}

std::string Thumbnail::EncodePng(int rendered_rows) const {
  std::vector<float> means;
  means.reserve(3 * accumulators_.size());
  for (const PixelAccumulator& accumulator : accumulators_) {
    for (const float sum : accumulator.color_sum) {
      means.push_back(sum / std::max(accumulator.sample_count, 1.0F));
    }
  }
  std::string rgb = image::QuantizePixels(transform_, {0, 0, width_, height_}, means);
  for (int y = 0; y < height_; ++y) {
    for (int x = 0; x < width_; ++x) {
      if (accumulators_[y * width_ + x].sample_count > 0) continue;
      const int checker_level = (x / 8 + y / 8) % 2 == 0 ? 48 : 64;
      const int level = y < rendered_rows / downscale_factor_ ? 128 : checker_level;
      std::fill_n(&rgb[3 * (y * width_ + x)], 3, static_cast<char>(level));
    }
  }
  return EncodeRgbAsPng(width_, height_, rgb);
}

}  // namespace tessera::preview
