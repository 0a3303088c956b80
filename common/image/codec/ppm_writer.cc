#include "common/image/codec/ppm_writer.h"

#include <fmt/format.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "common/image/codec/checksum.h"

namespace tessera::image {
namespace {

// Writes five pixels per line, which is within the format's limit of 70 characters.
std::string FormatAsciiSamples(const std::string& pixels) {
  std::string text;
  for (size_t i = 0; i < pixels.size(); ++i) {
    const fmt::format_int digits(static_cast<uint8_t>(pixels[i]));
    text.append(digits.data(), digits.size()) +=
        i % 15 == 14 || i + 1 == pixels.size() ? '\n' : ' ';
  }
  return text;
}

class PpmWriter : public ImageWriter {
 public:
  PpmWriter(const ImageHeader& header, ByteSink sink)
      : sink_(std::move(sink)),
        is_ascii_(header.layout.settings().ascii_ppm()),
        band_count_(header.layout.band_count()) {
    const Rect& data_window = header.layout.data_window();
    // A single comment line, since simple readers skip no more than one.
    const std::string prefix = fmt::format("{}\n# tessera {}{}", is_ascii_ ? "P3" : "P6",
                                           header.digest, kPpmChecksumPrefix);
    checksum_offset_ = prefix.size();
    AppendBytes(fmt::format("{}{}\n{} {}\n255\n", prefix, kChecksumPlaceholder, data_window.width,
                            data_window.height));
  }

  void WriteBand(int band_index, std::string band) override {
    AppendBytes(is_ascii_ ? FormatAsciiSamples(band) : std::move(band));
    if (band_index + 1 == band_count_) sink_.WriteChecksum(checksum_offset_);
  }

 private:
  void AppendBytes(std::string bytes) {
    const uint64_t offset = file_size_;
    file_size_ += bytes.size();
    sink_.WriteBytes(offset, std::move(bytes));
  }

  ChecksumSink sink_;
  bool is_ascii_;
  int band_count_;
  uint64_t checksum_offset_ = 0;
  uint64_t file_size_ = 0;
};

}  // namespace

std::unique_ptr<ImageWriter> MakePpmWriter(const ImageHeader& header, ByteSink sink) {
  return std::make_unique<PpmWriter>(header, std::move(sink));
}

}  // namespace tessera::image
