#include "common/image/codec/exr_writer.h"

#include <ImfRational.h>
#include <absl/strings/escaping.h>
#include <openexr.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "common/base/status.h"
#include "common/image/codec/checksum.h"
#include "common/image/render_settings.h"
#include "common/math/projection.h"

namespace tessera::image {
namespace {

// The x and y of red, green, blue and the D65 white point.
constexpr exr_attr_chromaticities_t kRec709Chromaticities = {0.64F, 0.33F, 0.30F,   0.60F,
                                                             0.15F, 0.06F, 0.3127F, 0.3290F};

// The library writes only to memory, so any error is a bug.
#define CHECK_EXR(call) TESSERA_CHECK((call) == EXR_ERR_SUCCESS)

exr_attr_box2i_t ToWindow(const Rect& rect) {
  exr_attr_box2i_t window;
  window.min.x = rect.x;
  window.min.y = rect.y;
  window.max.x = rect.right() - 1;
  window.max.y = rect.bottom() - 1;
  return window;
}

// Returns a matrix for row vectors, as in Imath. `w_row` computes the homogeneous coordinate.
exr_attr_m44f_t ToMatrix(const math::Affine& transform, const math::Affine::Row& w_row) {
  exr_attr_m44f_t matrix;
  for (int output = 0; output < 4; ++output) {
    const math::Affine::Row& row = output < 3 ? transform.rows[output] : w_row;
    for (int input = 0; input < 4; ++input) {
      matrix.m[4 * input + output] =
          static_cast<float>(input < 3 ? row.gradient[input] : row.offset);
    }
  }
  return matrix;
}

double GetScreenWidth(const ImageHeader& header) {
  const Rect& window = header.layout.display_window();
  return math::ComputeScreenWidth(header.fov_degrees, header.orthographic_height,
                                  static_cast<double>(window.width) / window.height);
}

// After the division by w, NDC run from (0, 0) at the top left to (1, 1) at the bottom right.
exr_attr_m44f_t ComputeNdcFromWorld(const ImageHeader& header) {
  const Rect& window = header.layout.display_window();
  const double x_scale = 1 / GetScreenWidth(header);
  const double y_scale = -x_scale * window.width / window.height;
  if (header.orthographic_height > 0) {
    const math::Affine ndc_from_camera = {
        {{{{x_scale, 0, 0}, 0.5}, {{0, y_scale, 0}, 0.5}, {{0, 0, 1}}}}};
    return ToMatrix(ndc_from_camera * header.camera_from_world, {{}, 1});
  }
  const math::Affine ndc_from_camera = {
      {{{{x_scale, 0, 0.5}}, {{0, y_scale, 0.5}}, {{0, 0, 1}, -1}}}};
  return ToMatrix(ndc_from_camera * header.camera_from_world, header.camera_from_world.rows[2]);
}

class ExrWriter : public ImageWriter {
 public:
  ExrWriter(const ImageHeader& header, ByteSink sink)
      : layout_(header.layout), sink_(std::move(sink)) {
    exr_context_initializer_t initializer = EXR_DEFAULT_CONTEXT_INITIALIZER;
    initializer.user_data = this;
    initializer.write_fn = BufferWrite;
    CHECK_EXR(exr_start_write(&context_, "image", EXR_WRITE_FILE_DIRECTLY, &initializer));
    int part_index = 0;
    CHECK_EXR(exr_add_part(context_, nullptr, EXR_STORAGE_SCANLINE, &part_index));
    SetPixelAttributes(GetScreenWidth(header));
    SetRenderAttributes(header);
    CHECK_EXR(exr_attr_set_string(context_, 0, "tessera/crc32",
                                  std::string(kChecksumPlaceholder).c_str()));
    SetLargeAttributes(header);
    CHECK_EXR(exr_write_header(context_));
    checksum_offset_ = buffer_.find(kExrChecksumPrefix) + kExrChecksumPrefix.size();
  }
  ExrWriter(const ExrWriter&) = delete;
  ExrWriter& operator=(const ExrWriter&) = delete;
  ~ExrWriter() override { exr_finish(&context_); }

  // The library writes the offset table after the last chunk.
  void WriteBand(int band_index, std::string band) override {
    // Without compression, each scan line is a chunk.
    const Rect rect = layout_.GetBandRect(band_index);
    const int chunk_count = layout_.IsCompressed(rect) ? 1 : rect.height;
    const size_t chunk_size = band.size() / chunk_count;
    for (int chunk = 0; chunk < chunk_count; ++chunk) {
      CHECK_EXR(exr_write_scanline_chunk(context_, 0, rect.y + chunk, &band[chunk * chunk_size],
                                         chunk_size));
    }
    FlushBuffer();
    if (band_index + 1 == layout_.band_count()) sink_.WriteChecksum(checksum_offset_);
  }

 private:
  void SetPixelAttributes(double screen_width) {
    const exr_attr_box2i_t display_window = ToWindow(layout_.display_window());
    const exr_attr_box2i_t data_window = ToWindow(layout_.data_window());
    const exr_attr_v2f_t screen_window_center = {};
    CHECK_EXR(exr_initialize_required_attr(
        context_, 0, &display_window, &data_window, 1, &screen_window_center,
        static_cast<float>(screen_width), EXR_LINEORDER_INCREASING_Y,
        layout_.has_zip_compression() ? EXR_COMPRESSION_ZIP : EXR_COMPRESSION_NONE));
    for (const ChannelLayout& channel : layout_.channels()) {
      const exr_pixel_type_t pixel_type =
          channel.pixel_type == PixelType::kHalf ? EXR_PIXEL_HALF : EXR_PIXEL_FLOAT;
      CHECK_EXR(exr_add_channel(context_, 0, channel.name.c_str(), pixel_type,
                                EXR_PERCEPTUALLY_LOGARITHMIC, 1, 1));
    }
    CHECK_EXR(exr_attr_set_chromaticities(context_, 0, "chromaticities", &kRec709Chromaticities));
  }

  void SetRenderAttributes(const ImageHeader& header) {
    const exr_attr_m44f_t camera_from_world = ToMatrix(header.camera_from_world, {{}, 1});
    const exr_attr_m44f_t ndc_from_world = ComputeNdcFromWorld(header);
    CHECK_EXR(exr_attr_set_m44f(context_, 0, "worldToCamera", &camera_from_world));
    CHECK_EXR(exr_attr_set_m44f(context_, 0, "worldToNDC", &ndc_from_world));
    CHECK_EXR(exr_attr_set_string(context_, 0, "tessera", header.digest.c_str()));
    CHECK_EXR(exr_attr_set_int(context_, 0, "tessera/depth", header.max_depth));
    CHECK_EXR(exr_attr_set_double(context_, 0, "tessera/fov", header.fov_degrees));
    CHECK_EXR(exr_attr_set_int(context_, 0, "tessera/samples", GetSampleCount(layout_.settings())));
    if (layout_.settings().path_traced())
      CHECK_EXR(exr_attr_set_string(context_, 0, "tessera/integrator", "path"));
    if (header.frames_per_second) {
      // A continued fraction, which recovers 30000/1001 from the quotient.
      const Imf::Rational fraction(*header.frames_per_second);
      const exr_attr_rational_t rate = {fraction.n, fraction.d};
      CHECK_EXR(exr_attr_set_rational(context_, 0, "framesPerSecond", &rate));
    }
  }

  // These come last, since image_validation.cc reads only the start of a header.
  void SetLargeAttributes(const ImageHeader& header) {
    if (layout_.settings().denoise()) {
      CHECK_EXR(exr_attr_set_string(context_, 0, kExrImageHeaderAttribute,
                                    absl::Base64Escape(SerializeImageHeader(header)).c_str()));
    }
    if (!IsPassStored(layout_.settings(), proto::CRYPTOMATTE)) return;
    for (const auto& [name, value] : MakeCryptomatteAttributes(header.cryptomatte_names))
      CHECK_EXR(exr_attr_set_string(context_, 0, name.c_str(), value.c_str()));
  }

  // The library's write callback. It coalesces contiguous writes, most of which are a few bytes.
  static int64_t BufferWrite(exr_const_context_t /*context*/, void* user_data, const void* bytes,
                             uint64_t size, uint64_t offset,
                             exr_stream_error_func_ptr_t /*error_callback*/) {
    auto& writer = *static_cast<ExrWriter*>(user_data);
    if (offset != writer.buffer_offset_ + writer.buffer_.size()) {
      writer.FlushBuffer();
      writer.buffer_offset_ = offset;
    }
    writer.buffer_.append(static_cast<const char*>(bytes), size);
    return static_cast<int64_t>(size);
  }

  void FlushBuffer() {
    const uint64_t offset = buffer_offset_;
    buffer_offset_ += buffer_.size();
    if (!buffer_.empty()) sink_.WriteBytes(offset, std::exchange(buffer_, {}));
  }

  PixelLayout layout_;
  ChecksumSink sink_;
  uint64_t checksum_offset_ = 0;
  exr_context_t context_ = nullptr;
  std::string buffer_;
  uint64_t buffer_offset_ = 0;
};

}  // namespace

std::unique_ptr<ImageWriter> MakeExrWriter(const ImageHeader& header, ByteSink sink) {
  return std::make_unique<ExrWriter>(header, std::move(sink));
}

}  // namespace tessera::image
