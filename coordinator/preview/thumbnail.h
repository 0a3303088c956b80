// A downscaled copy of an image. It accumulates the source pixels in any order, and its memory use
// does not depend on the size of the source.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/image/display_transform.h"
#include "common/image/pixel_layout.h"

namespace tessera::preview {

class Thumbnail {
 public:
  static constexpr int kMaxDimension = 640;

  // `source_width` and `source_height` are the size of the source image. `transform` is applied by
  // EncodePng, so it must be the default unless the source is an EXR.
  Thumbnail(int source_width, int source_height, image::DisplayTransform transform = {});
  // For the strips of an image that is being rendered.
  explicit Thumbnail(const image::PixelLayout& layout);

  // Reads an output image, which may still be being written: the rows from the first unreadable one
  // on are left as gaps. `settings` are those of its job, and are used only for an EXR.
  static absl::StatusOr<Thumbnail> FromFile(const std::filesystem::path& path,
                                            const proto::RenderSettings& settings);

  // Adds the pixels of `strip`. `bytes` are raw or compressed, as in a BatchResult, and are ignored
  // if they are corrupt.
  void AddStrip(const image::PixelLayout& layout, const image::Rect& strip,
                const std::string& bytes);

  // Returns whether there is a gap, a thumbnail pixel with no samples, above `source_row`.
  bool HasGapsAbove(int source_row) const;
  // Does nothing if `other` has a different size.
  void FillGapsFrom(const Thumbnail& other);

  // Draws gaps in solid gray within the first `rendered_rows` rows of the source, and as a
  // checkerboard below them.
  std::string EncodePng(int rendered_rows = 0) const;

 private:
  using Color = std::array<float, 3>;

  struct PixelAccumulator {
    Color color_sum{};
    float sample_count = 0;

    // Clamps `color` to [0, `max_value`]. NaN counts as 0.
    void AddSample(const Color& color, float max_value);
  };

  // A thumbnail pixel is the mean of at most 4x4 source pixels, so some source rows are not needed.
  bool IsRowSampled(int y) const { return y % downscale_factor_ % sample_stride_ == 0; }
  // Samples columns [begin_x, end_x) of source row `y`. `get_color` takes an offset from `begin_x`.
  template <typename ColorGetter>
  void AddRow(int y, int begin_x, int end_x, const ColorGetter& get_color);

  int downscale_factor_;
  int sample_stride_;
  int width_;
  int height_;
  image::DisplayTransform transform_;
  float max_sample_value_;  // Larger values are displayed alike.
  std::vector<PixelAccumulator> accumulators_;
};

}  // namespace tessera::preview
