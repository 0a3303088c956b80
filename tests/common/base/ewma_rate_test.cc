#include "common/base/ewma_rate.h"

#include <gtest/gtest.h>

namespace tessera::test {
namespace {

TEST(EwmaRate, IsUnbiasedInitiallyAndTracksChanges) {
  EwmaRate rate(10);
  EXPECT_EQ(rate.GetRatePerSecond(), 0);
  rate.AddSample(3, 0.1);
  EXPECT_NEAR(rate.GetRatePerSecond(), 30, 0.3);
  for (int i = 0; i < 1000; ++i) rate.AddSample(0.5, 0.1);
  EXPECT_NEAR(rate.GetRatePerSecond(), 5, 0.05);
  EXPECT_LT(rate.GetRatePerSecond(50), 0.05);
}

}  // namespace
}  // namespace tessera::test
