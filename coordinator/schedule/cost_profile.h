// Predicts the cost of a job's unrendered pixels from their height in the image. Images are
// rendered from the top down, and the sky often costs a hundredth of the ground, so the mean cost
// so far would be a poor prediction. For a slow image, a survey first renders a stratified sample
// of its pixels.
#pragma once

#include <array>
#include <cstdint>

#include "common/image/rect.h"

namespace tessera::schedule {

class CostProfile {
 public:
  // Strata are horizontal slices of equal height.
  static constexpr int kStratumCount = 64;
  static constexpr int kSurveyPointsPerStratum = 8;
  static constexpr int kSurveyPointCount = kStratumCount * kSurveyPointsPerStratum;

  struct Point {
    int x;
    int y;
  };
  // Returns a pixel of `bounds`, for an `index` in [0, kSurveyPointCount).
  static Point GetSurveyPoint(const image::Rect& bounds, int index);

  // `rect` is part of an image with `bounds`, and `seconds` is thread time.
  void RecordBatch(const image::Rect& bounds, const image::Rect& rect, double seconds);
  double EstimateSeconds(const image::Rect& bounds, const image::Rect& rect) const;
  // Returns the mean over an entire image.
  double EstimateSecondsPerPixel() const;

 private:
  struct Totals {
    double seconds = 0;
    double pixel_count = 0;
  };

  double GetSecondsPerPixel(int stratum_index) const;

  std::array<Totals, kStratumCount> strata_;
  Totals totals_;
};

}  // namespace tessera::schedule
