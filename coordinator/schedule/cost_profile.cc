#include "coordinator/schedule/cost_profile.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tessera::schedule {
namespace {

// Calls `visit` with the index of each stratum that `rect` overlaps, and the area of the overlap.
template <typename Visitor>
void ForEachStratum(const image::Rect& bounds, const image::Rect& rect, Visitor visit) {
  const double stratum_height = static_cast<double>(bounds.height) / CostProfile::kStratumCount;
  const double top = (rect.y - bounds.y) / stratum_height;
  const double bottom = (rect.bottom() - bounds.y) / stratum_height;
  for (int index = static_cast<int>(top); index < bottom && index < CostProfile::kStratumCount;
       ++index) {
    const double overlap = std::min(bottom, index + 1.0) - std::max<double>(top, index);
    visit(index, overlap * stratum_height * rect.width);
  }
}

}  // namespace

// The columns shift by the golden ratio from one stratum to the next, so that they do not all miss
// a narrow object.
CostProfile::Point CostProfile::GetSurveyPoint(const image::Rect& bounds, int index) {
  const int stratum_index = index % kStratumCount;
  const int column_index = index / kStratumCount;
  const double u =
      (column_index + std::fmod(stratum_index * std::numbers::phi, 1.0)) / kSurveyPointsPerStratum;
  const double v = (stratum_index + 0.5) / kStratumCount;
  return {bounds.x + static_cast<int>(u * bounds.width),
          bounds.y + static_cast<int>(v * bounds.height)};
}

void CostProfile::RecordBatch(const image::Rect& bounds, const image::Rect& rect, double seconds) {
  const auto area = static_cast<double>(rect.area());
  ForEachStratum(bounds, rect, [&](int index, double pixel_count) {
    strata_[index].seconds += seconds * pixel_count / area;
    strata_[index].pixel_count += pixel_count;
  });
  totals_.seconds += seconds;
  totals_.pixel_count += area;
}

double CostProfile::EstimateSeconds(const image::Rect& bounds, const image::Rect& rect) const {
  double seconds = 0;
  ForEachStratum(bounds, rect, [&](int index, double pixel_count) {
    seconds += pixel_count * GetSecondsPerPixel(index);
  });
  return seconds;
}

double CostProfile::EstimateSecondsPerPixel() const {
  return EstimateSeconds({0, 0, 1, 1}, {0, 0, 1, 1});
}

double CostProfile::GetSecondsPerPixel(int stratum_index) const {
  const Totals& totals = strata_[stratum_index].pixel_count > 0 ? strata_[stratum_index] : totals_;
  return totals.pixel_count > 0 ? totals.seconds / totals.pixel_count : 0;
}

}  // namespace tessera::schedule
