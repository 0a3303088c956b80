// The sums of one pixel's samples, for the path integrator. They are doubles, since a pixel may
// have a million samples.
#pragma once

#include <array>

#include "common/image/channel.h"
#include "worker/device/surface_identity.h"

namespace tessera::device {

// The sample indices [begin, end).
struct SampleRange {
  int begin;
  int end;
};

struct PixelSums {
  // The scalar whose error adaptive sampling estimates.
  static double GetIntensity(double red, double green, double blue) {
    return (red + green + blue) * (1.0 / 3);
  }

  int x;
  int y;
  int sample_count = 0;
  std::array<double, image::kAveragedChannelCount> channels{};  // indexed by image::Channel
  double squared_intensity = 0;
  CryptomatteCoverage coverage;
};

}  // namespace tessera::device
