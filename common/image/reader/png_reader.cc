#include "common/image/reader/png_reader.h"

#include <png.h>

#include <csetjmp>
#include <cstdint>
#include <cstring>
#include <string>

namespace tessera::image {
namespace {

class PngReader : public ImageReader {
 public:
  explicit PngReader(std::istream& file)
      : png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, HandleError,
                                    [](png_structp, const char*) {})),
        info_(png_create_info_struct(png_)) {
    png_set_read_fn(png_, &file, ReadBytes);
  }
  ~PngReader() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  bool is_8_bit() const override { return png_get_bit_depth(png_, info_) <= 8; }

  absl::StatusOr<Bitmap> ReadCompactRows(int first_row, int row_count) override {
    if (pass_count_ > 1 && row_count < height()) {
      return UnimplementedError("cannot read a range of rows of an interlaced PNG");
    }
    const size_t row_bytes = (is_8_bit() ? 4 : 8) * width();
    // Uninitialized, so that a truncated file with a large declared size commits no memory.
    // NOLINTNEXTLINE(modernize-avoid-c-arrays)
    const auto bytes = std::make_unique_for_overwrite<png_byte[]>(row_bytes * row_count);
    RETURN_IF_ERROR(CatchError([&] {
      for (int y = next_row_; y < first_row; ++y) png_read_row(png_, nullptr, nullptr);
      for (int pass = 0; pass < pass_count_; ++pass) {
        for (int y = 0; y < row_count; ++y) png_read_row(png_, &bytes[row_bytes * y], nullptr);
      }
    }));
    next_row_ = first_row + row_count;

    const size_t pixel_count = width() * row_count;
    Bitmap bitmap = {static_cast<int>(width()), row_count};
    if (is_8_bit()) {
      bitmap.rgba8.resize(pixel_count);
      std::memcpy(bitmap.rgba8.data(), bytes.get(), row_bytes * row_count);
      return bitmap;
    }
    const auto get_sample = [&](size_t pixel, int channel) {
      const png_byte* const sample = &bytes[8 * pixel + 2 * channel];
      return static_cast<float>(sample[0] << 8 | sample[1]) / UINT16_MAX;
    };
    bitmap.rgb.resize(3 * pixel_count);
    for (size_t i = 0; i < bitmap.rgb.size(); ++i) bitmap.rgb[i] = get_sample(i / 3, i % 3);
    bitmap.alpha.resize(has_alpha_ ? pixel_count : 0);
    for (size_t i = 0; i < bitmap.alpha.size(); ++i) bitmap.alpha[i] = get_sample(i, 3);
    return bitmap;
  }

 protected:
  // Configures libpng to convert every color type to 8- or 16-bit RGBA.
  absl::Status ReadHeader() override {
    return CatchError([this] {
      png_read_info(png_, info_);
      png_set_expand(png_);
      png_set_gray_to_rgb(png_);
      png_set_add_alpha(png_, UINT16_MAX, PNG_FILLER_AFTER);
      has_alpha_ = (png_get_color_type(png_, info_) & PNG_COLOR_MASK_ALPHA) != 0 ||
                   png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
      pass_count_ = png_set_interlace_handling(png_);
      SetSize(png_get_image_width(png_, info_), png_get_image_height(png_, info_));
    });
  }

 private:
  // libpng reports an error by longjmp, so `function` must create no object with a destructor.
  template <typename Function>
  absl::Status CatchError(const Function& function) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): libpng has no other error mechanism
    if (setjmp(png_jmpbuf(png_)) != 0) return InvalidArgumentError("{}", error_message_);
    function();
    return absl::OkStatus();
  }

  static void HandleError(png_structp png, const char* message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->error_message_ = message;
    png_longjmp(png, 1);
  }

  static void ReadBytes(png_structp png, png_bytep bytes, size_t size) {
    std::istream& file = *static_cast<std::istream*>(png_get_io_ptr(png));
    if (!file.read(reinterpret_cast<char*>(bytes), static_cast<std::streamsize>(size))) {
      png_error(png, "the file ends before its last pixel");
    }
  }

  std::string error_message_;
  png_structp png_;
  png_infop info_;
  bool has_alpha_ = false;
  int pass_count_ = 1;
  int next_row_ = 0;
};

}  // namespace

std::unique_ptr<ImageReader> MakePngReader(std::istream& file) {
  return std::make_unique<PngReader>(file);
}

}  // namespace tessera::image
