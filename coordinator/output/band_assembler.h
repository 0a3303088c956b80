// Assembles an image's strips, which arrive in any order, into bands, and writes the bands in
// order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/image/image_writer.h"

namespace tessera::output {

class BandAssembler {
 public:
  BandAssembler(const image::ImageHeader& header, image::ByteSink sink)
      : layout_(header.layout), writer_(image::ImageWriter::Create(header, std::move(sink))) {}

  // `bytes` are encoded (PixelLayout::EncodeBand) if `strip` is a full band, and raw otherwise.
  // `strip` must not overlap an earlier one.
  void AddStrip(const image::Rect& strip, std::string bytes);

  bool is_complete() const { return next_band_index_ == layout_.band_count(); }
  int written_rows() const {
    return std::min(next_band_index_ * image::kBandHeight, layout_.data_window().height);
  }

 private:
  // The raw strips stay separate until the last one arrives, so that a band of which a survey has
  // rendered a few pixels takes little memory.
  struct PartialBand {
    std::vector<std::pair<image::Rect, std::string>> strips;
    int64_t pixel_count = 0;
  };

  void AddPartialStrip(int band_index, const image::Rect& strip, std::string bytes);

  image::PixelLayout layout_;
  std::unique_ptr<image::ImageWriter> writer_;
  std::map<int, PartialBand> partial_bands_;
  std::map<int, std::string> encoded_bands_;  // each waits for an earlier one
  int next_band_index_ = 0;
};

}  // namespace tessera::output
