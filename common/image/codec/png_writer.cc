#include "common/image/codec/png_writer.h"

#include <png.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "common/image/render_settings.h"

namespace tessera::image {
namespace {

// libpng aborts on an error, which here can only be an allocation failure.
class PngWriter : public ImageWriter {
 public:
  PngWriter(const ImageHeader& header, ByteSink sink)
      : layout_(header.layout),
        sink_(std::move(sink)),
        png_(png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr)),
        info_(png_create_info_struct(png_)) {
    png_set_write_fn(png_, &buffer_, BufferWrite, [](png_structp) {});
    png_set_IHDR(png_, info_, layout_.data_window().width, layout_.data_window().height, 8,
                 layout_.settings().transparent() ? PNG_COLOR_TYPE_RGB_ALPHA : PNG_COLOR_TYPE_RGB,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    // With the default filters and level, encoding takes several times as long as rendering.
    png_set_filter(png_, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_compression_level(png_, 2);

    std::string key = "tessera";
    std::string digest = header.digest;
    const png_text text = {PNG_TEXT_COMPRESSION_NONE, key.data(), digest.data()};
    png_set_text(png_, info_, &text, 1);
    png_write_info(png_, info_);
    // Written here, and not by png_write_info, so that the digest stays at a fixed offset.
    WriteGammaChunks(layout_.settings().gamma());
  }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() override { png_destroy_write_struct(&png_, &info_); }

  void WriteBand(int band_index, std::string band) override {
    const Rect rect = layout_.GetBandRect(band_index);
    for (int y = rect.y; y < rect.bottom(); ++y) {
      png_write_row(png_,
                    reinterpret_cast<png_bytep>(&band[layout_.GetByteOffset(rect, 0, rect.x, y)]));
    }
    if (band_index + 1 == layout_.band_count()) png_write_end(png_, nullptr);
    const uint64_t offset = file_size_;
    file_size_ += buffer_.size();
    sink_(offset, std::exchange(buffer_, {}));
  }

 private:
  // A linear file is untagged, so that viewers display it as they display the PPM.
  void WriteGammaChunks(const proto::Gamma& gamma) {
    if (IsLinear(gamma)) return;
    // The PNG specification recommends 1 / 2.2 beside sRGB, for decoders that ignore that chunk.
    const double exponent = gamma.srgb() ? 2.2 : gamma.exponent();
    std::array<png_byte, 4> file_gamma;
    png_save_uint_32(file_gamma.data(), std::lround(PNG_FP_1 / exponent));
    png_write_chunk(png_, reinterpret_cast<png_const_bytep>("gAMA"), file_gamma.data(),
                    file_gamma.size());
    if (!gamma.srgb()) return;
    const png_byte intent = PNG_sRGB_INTENT_PERCEPTUAL;
    png_write_chunk(png_, reinterpret_cast<png_const_bytep>("sRGB"), &intent, 1);
  }

  static void BufferWrite(png_structp png, png_bytep bytes, size_t size) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(bytes), size);
  }

  PixelLayout layout_;
  ByteSink sink_;
  png_structp png_;
  png_infop info_;
  std::string buffer_;
  uint64_t file_size_ = 0;
};

}  // namespace

std::unique_ptr<ImageWriter> MakePngWriter(const ImageHeader& header, ByteSink sink) {
  return std::make_unique<PngWriter>(header, std::move(sink));
}

}  // namespace tessera::image
