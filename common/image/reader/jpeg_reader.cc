#include "common/image/reader/jpeg_reader.h"

#include <array>
#include <csetjmp>
#include <cstdint>
#include <cstdio>
#include <sstream>
#include <string>
#include <utility>

// This needs <cstdio> before it.
#include <jpeglib.h>
// The values of its codes depend on the configuration in <jpeglib.h>.
#include <jerror.h>

namespace tessera::image {
namespace {

class JpegReader : public ImageReader {
 public:
  explicit JpegReader(std::istream& file) {
    std::ostringstream contents;
    contents << file.rdbuf();
    contents_ = std::move(contents).str();
    decoder_.err = jpeg_std_error(&error_manager_);
    error_manager_.error_exit = HandleError;
    error_manager_.emit_message = HandleWarning;
    decoder_.client_data = this;
  }
  ~JpegReader() override { jpeg_destroy_decompress(&decoder_); }

  bool is_8_bit() const override { return true; }

  absl::StatusOr<Bitmap> ReadCompactRows(int first_row, int row_count) override {
    Bitmap bitmap = {static_cast<int>(width()), row_count};
    // It grows by rows, so that a truncated file with a large declared size commits no memory.
    bitmap.rgba8.reserve(width() * row_count);
    RETURN_IF_ERROR(CatchError([&] {
      if (decoder_.output_scanline == 0) jpeg_start_decompress(&decoder_);
      jpeg_skip_scanlines(&decoder_, first_row - decoder_.output_scanline);
      for (int y = 0; y < row_count; ++y) {
        bitmap.rgba8.resize(width() * (y + 1));
        auto* row = reinterpret_cast<JSAMPROW>(&bitmap.rgba8[width() * y]);
        jpeg_read_scanlines(&decoder_, &row, 1);
      }
    }));
    return bitmap;
  }

 protected:
  absl::Status ReadHeader() override {
    RETURN_IF_ERROR(CatchError([this] {
      jpeg_create_decompress(&decoder_);
      decoder_.progress = &progress_manager_;
      jpeg_mem_src(&decoder_, reinterpret_cast<const uint8_t*>(contents_.data()), contents_.size());
      jpeg_read_header(&decoder_, TRUE);
    }));
    if (decoder_.out_color_space == JCS_CMYK) {
      return InvalidArgumentError("CMYK JPEG files are not supported; save the image as RGB");
    }
    decoder_.out_color_space = JCS_EXT_RGBA;
    // This transform gives the same bytes with and without SIMD.
    decoder_.dct_method = JDCT_ISLOW;
    SetSize(decoder_.image_width, decoder_.image_height);
    return absl::OkStatus();
  }

 private:
  // libjpeg reports an error by longjmp, so `function` must create no object with a destructor.
  template <typename Function>
  absl::Status CatchError(const Function& function) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): libjpeg has no other error mechanism
    if (setjmp(error_target_) != 0) return InvalidArgumentError("{}", error_message_);
    function();
    return absl::OkStatus();
  }

  [[noreturn]] static void Fail(j_common_ptr decoder, const char* message) {
    auto& reader = *static_cast<JpegReader*>(decoder->client_data);
    reader.error_message_ = message;
    std::longjmp(reader.error_target_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  static void HandleError(j_common_ptr decoder) {
    std::array<char, JMSG_LENGTH_MAX> message;
    decoder->err->format_message(decoder, message.data());
    Fail(decoder, message.data());
  }

  // After these warnings libjpeg would continue with invented pixels.
  static void HandleWarning(j_common_ptr decoder, int /*level*/) {
    const int code = decoder->err->msg_code;
    if (code == JWRN_JPEG_EOF) Fail(decoder, "the file ends before its last pixel");
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) {
      HandleError(decoder);
    }
  }

  // Each scan of a progressive file visits the whole image, however short it is.
  static void LimitScanCount(j_common_ptr decoder) {
    if (reinterpret_cast<j_decompress_ptr>(decoder)->input_scan_number > 500) {
      Fail(decoder, "the file exceeds the limit of 500 progressive scans");
    }
  }

  std::string contents_;
  std::string error_message_;
  std::jmp_buf error_target_;
  jpeg_error_mgr error_manager_;
  jpeg_progress_mgr progress_manager_ = {LimitScanCount};
  jpeg_decompress_struct decoder_ = {};
};

}  // namespace

std::unique_ptr<ImageReader> MakeJpegReader(std::istream& file) {
  return std::make_unique<JpegReader>(file);
}

}  // namespace tessera::image
