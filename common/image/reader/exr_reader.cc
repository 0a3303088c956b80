#include "common/image/reader/exr_reader.h"

#include <IexBaseExc.h>
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfRgbaYca.h>
#include <ImfStandardAttributes.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/image/codec/memory_buffer.h"
#include "common/image/format.h"
#include "common/image/reader/exr_layers.h"

namespace tessera::image {
namespace {

// Adapts a std::istream for OpenEXR, whose own adapters need a std::ifstream or a copy of the file.
class ExrInputStream : public Imf::IStream {
 public:
  explicit ExrInputStream(std::istream& file) : Imf::IStream("(image)"), file_(file) {
    // OpenEXR allocates its tables and buffers as it opens a file, before the size can be checked.
    static std::once_flag limits_flag;
    std::call_once(limits_flag, [] {
      constexpr int kMaxImageSide = 65'536;
      constexpr int kMaxTileSide = 8192;
      Imf::Header::setMaxImageSize(kMaxImageSide, kMaxImageSide);
      Imf::Header::setMaxTileSize(kMaxTileSide, kMaxTileSide);
    });
  }

  bool read(char* bytes, int size) override {
    if (!file_.read(bytes, size)) throw Iex::InputExc("Unexpected end of file.");
    return true;
  }
  uint64_t tellg() override { return file_.tellg(); }
  void seekg(uint64_t offset) override { file_.seekg(static_cast<std::streamoff>(offset)); }
  void clear() override { file_.clear(); }

 private:
  std::istream& file_;
};

std::vector<std::vector<std::string>> ListChannelsByPart(const Imf::MultiPartInputFile& input) {
  std::vector<std::vector<std::string>> names(input.parts());
  for (int part_index = 0; part_index < input.parts(); ++part_index) {
    const Imf::ChannelList& channels = input.header(part_index).channels();
    for (auto channel = channels.begin(); channel != channels.end(); ++channel) {
      names[part_index].emplace_back(channel.name());
    }
  }
  return names;
}

// Filtering and shading multiply samples by 0, which turns infinity into NaN. Positive infinity is
// usually an overflowed half, so it becomes the greater of the largest half and the largest finite
// sample: a higher value would leak into adjacent texels through rounding errors in the weights.
void ReplaceNonFiniteSamples(std::vector<float>& samples) {
  float max_sample = HALF_MAX;
  for (float& sample : samples) {
    if (!std::isfinite(sample)) continue;
    sample = std::clamp(sample, -kMaxSampleMagnitude, kMaxSampleMagnitude);
    max_sample = std::max(max_sample, sample);
  }
  for (float& sample : samples) {
    if (!std::isfinite(sample)) sample = sample > 0 ? max_sample : 0;
  }
}

// Clamps `alpha` to [0, 1], and frees it if it is opaque.
void NormalizeAlpha(std::vector<float>& alpha) {
  for (float& sample : alpha) sample = sample > 0 ? std::min(sample, 1.0F) : 0;
  if (std::ranges::count(alpha, 1.0F) == std::ssize(alpha)) alpha = std::vector<float>();
}

// Fills the pixels between the samples of a subsampled channel by bilinear interpolation.
void UpsampleChannel(const Imf::Channel& channel, int channel_index, Bitmap& bitmap) {
  const int x_step = channel.xSampling;
  const int y_step = channel.ySampling;
  if (x_step == 1 && y_step == 1) return;
  const auto get_sample = [&](int x, int y) -> float& {
    return bitmap.rgb[3 * (static_cast<size_t>(y) * bitmap.width + x) + channel_index];
  };
  for (int y = 0; y < bitmap.height; ++y) {
    const int top = y - y % y_step;
    const int bottom = top + y_step < bitmap.height ? top + y_step : top;
    const float y_weight = static_cast<float>(y - top) / static_cast<float>(y_step);
    for (int x = 0; x < bitmap.width; ++x) {
      const int left = x - x % x_step;
      const int right = left + x_step < bitmap.width ? left + x_step : left;
      const float x_weight = static_cast<float>(x - left) / static_cast<float>(x_step);
      get_sample(x, y) = std::lerp(
          std::lerp(get_sample(left, top), get_sample(right, top), x_weight),
          std::lerp(get_sample(left, bottom), get_sample(right, bottom), x_weight), y_weight);
    }
  }
}

// Reads the selected channels, as floats, into the three components of each pixel of `bitmap`,
// which starts at row `first_row` of the data window.
absl::Status ReadChannels(Imf::InputPart& part, const ExrChannelSelection& selection, int first_row,
                          Bitmap& bitmap) {
  Imath::Box2i window = part.header().dataWindow();
  window.min.y += first_row;
  window.max.y = window.min.y + bitmap.height - 1;
  const auto find_channel = [&](int index) {
    return part.header().channels().findChannel(selection.channel_names[index]);
  };
  Imf::FrameBuffer frame_buffer;
  for (int index = 0; index < 3; ++index) {
    const Imf::Channel* channel = find_channel(index);
    if (channel == nullptr) continue;
    if (channel->ySampling > 1 && window != part.header().dataWindow()) {
      return UnimplementedError("cannot read a range of rows of an EXR with subsampled channels");
    }
    frame_buffer.insert(selection.channel_names[index],
                        Imf::Slice::Make(Imf::FLOAT, &bitmap.rgb[index], window,
                                         Bitmap::kBytesPerPixel * channel->xSampling,
                                         Bitmap::kBytesPerPixel * bitmap.width * channel->ySampling,
                                         channel->xSampling, channel->ySampling));
  }
  const Imf::Channel* alpha = part.header().channels().findChannel(selection.alpha_name);
  if (alpha != nullptr && alpha->xSampling == 1 && alpha->ySampling == 1) {
    bitmap.alpha.resize(bitmap.rgb.size() / 3);
    frame_buffer.insert(selection.alpha_name,
                        Imf::Slice::Make(Imf::FLOAT, bitmap.alpha.data(), window));
  }
  part.setFrameBuffer(frame_buffer);
  part.readPixels(window.min.y, window.max.y);
  NormalizeAlpha(bitmap.alpha);
  ReplaceNonFiniteSamples(bitmap.rgb);
  for (int index = 0; index < 3; ++index) {
    if (const Imf::Channel* channel = find_channel(index)) UpsampleChannel(*channel, index, bitmap);
  }
  return absl::OkStatus();
}

void ConvertGrayToRgb(std::vector<float>& samples) {
  for (size_t i = 0; i < samples.size(); i += 3) samples[i + 1] = samples[i + 2] = samples[i];
}

// Imf::RgbaInputFile does this too, but only in half precision and for uppercase channel names.
void ConvertLuminanceChromaToRgb(const Imf::Header& header, std::vector<float>& samples) {
  const Imath::V3f weights = Imf::RgbaYca::computeYw(
      Imf::hasChromaticities(header) ? Imf::chromaticities(header) : Imf::Chromaticities());
  for (size_t i = 0; i < samples.size(); i += 3) {
    const float luminance = samples[i];
    const float red = (samples[i + 1] + 1) * luminance;
    const float blue = (samples[i + 2] + 1) * luminance;
    samples[i] = red;
    samples[i + 1] = (luminance - red * weights.x - blue * weights.z) / weights.y;
    samples[i + 2] = blue;
  }
  ReplaceNonFiniteSamples(samples);
}

class ExrReader : public ImageReader {
 public:
  explicit ExrReader(std::istream& file) : stream_(file) {}

  bool is_linear() const override { return true; }

  absl::StatusOr<Bitmap> ReadCompactRows(int first_row, int row_count) override try {
    // The first construction allocates the line buffers, which `input_` then keeps. It is not in
    // ReadHeader, so that the caller can check the size first.
    Imf::InputPart part(*input_, selection_.part_index);
    Bitmap bitmap = Bitmap::CreateBlack(width(), row_count);
    bitmap.is_linear = true;
    RETURN_IF_ERROR(ReadChannels(part, selection_, first_row, bitmap));
    if (selection_.model == ExrChannelSelection::Model::kGray) ConvertGrayToRgb(bitmap.rgb);
    if (selection_.model == ExrChannelSelection::Model::kLuminanceChroma) {
      ConvertLuminanceChromaToRgb(part.header(), bitmap.rgb);
    }
    return bitmap;
  } catch (const std::exception& error) {
    return InvalidArgumentError("{}", error.what());
  }

 protected:
  absl::Status ReadHeader() override try {
    input_.emplace(stream_);
    ASSIGN_OR_RETURN(selection_, SelectExrChannels(ListChannelsByPart(*input_)));
    const Imath::Box2i window = input_->header(selection_.part_index).dataWindow();
    SetSize(int64_t{window.max.x} - window.min.x + 1, int64_t{window.max.y} - window.min.y + 1);
    return absl::OkStatus();
  } catch (const std::exception& error) {
    return InvalidArgumentError("{}", error.what());
  }

 private:
  ExrInputStream stream_;
  std::optional<Imf::MultiPartInputFile> input_;
  ExrChannelSelection selection_;
};

}  // namespace

std::unique_ptr<ImageReader> MakeExrReader(std::istream& file) {
  return std::make_unique<ExrReader>(file);
}

bool IsDwaCompressedExr(std::string_view file) try {
  if (DetectFormatFromSignature(file) != proto::EXR) return false;
  MemoryBuffer buffer(file);
  std::istream stream(&buffer);
  ExrInputStream exr_stream(stream);
  const Imf::MultiPartInputFile input(exr_stream);
  for (int part_index = 0; part_index < input.parts(); ++part_index) {
    const Imf::Compression compression = input.header(part_index).compression();
    if (compression == Imf::DWAA_COMPRESSION || compression == Imf::DWAB_COMPRESSION) return true;
  }
  return false;
} catch (const std::exception&) {
  return false;
}

}  // namespace tessera::image
