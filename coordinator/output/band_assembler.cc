#include "coordinator/output/band_assembler.h"

namespace tessera::output {

void BandAssembler::AddStrip(const image::Rect& strip, std::string bytes) {
  const int band_index = layout_.GetBandIndex(strip.y);
  if (layout_.IsFullBand(strip)) {
    encoded_bands_[band_index] = std::move(bytes);
  } else {
    AddPartialStrip(band_index, strip, std::move(bytes));
  }
  for (; encoded_bands_.contains(next_band_index_); ++next_band_index_) {
    writer_->WriteBand(next_band_index_,
                       std::move(encoded_bands_.extract(next_band_index_).mapped()));
  }
}

void BandAssembler::AddPartialStrip(int band_index, const image::Rect& strip, std::string bytes) {
  PartialBand& band = partial_bands_[band_index];
  band.strips.emplace_back(strip, std::move(bytes));
  band.pixel_count += strip.area();
  const image::Rect band_rect = layout_.GetBandRect(band_index);
  if (band.pixel_count < band_rect.area()) return;

  std::string band_bytes(layout_.GetByteCount(band_rect), '\0');
  for (const auto& [rect, strip_bytes] : band.strips)
    layout_.CopyStripToBand(rect, strip_bytes, band_bytes);
  partial_bands_.erase(band_index);
  encoded_bands_[band_index] = layout_.EncodeBand(std::move(band_bytes));
}

}  // namespace tessera::output
