#include "coordinator/schedule/batch_size_estimator.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>

namespace tessera::test {
namespace {

class BatchSizeEstimatorTest : public testing::Test {
 protected:
  int64_t ComputePixelCount() const { return estimator_.ComputeBatchSize(request_).pixel_count; }

  schedule::BatchSizeEstimator estimator_;
  // Far from the end of the job.
  schedule::BatchSizeEstimator::BatchSizeRequest request_ = {.worker_id = 1,
                                                             .thread_count = 1,
                                                             .probe_pixels = 1024,
                                                             .band_pixels = 2048,
                                                             .cluster_thread_count = 4,
                                                             .remaining_pixels = 1e9};
};

TEST_F(BatchSizeEstimatorTest, ProbesWithOneTilePerThread) {
  request_.thread_count = 3;
  EXPECT_EQ(ComputePixelCount(), 3 * 1024);
}

TEST_F(BatchSizeEstimatorTest, TargetsTenthOfSecondAtEachWorkersSpeed) {
  estimator_.RecordBatch(1, 100'000, {.trace_seconds = 1});
  estimator_.RecordBatch(2, 100'000, {.trace_seconds = 2});
  EXPECT_NEAR(ComputePixelCount(), 10'000, 1);
  request_.worker_id = 2;
  EXPECT_NEAR(ComputePixelCount(), 5'000, 1);
}

TEST_F(BatchSizeEstimatorTest, LimitsGrowthToFourTimesPreviousBatch) {
  estimator_.RecordBatch(1, 2'000, {.trace_seconds = 0.002});
  EXPECT_EQ(ComputePixelCount(), 8'000);
}

TEST_F(BatchSizeEstimatorTest, CoversFullBandWithinTwoSeconds) {
  estimator_.RecordBatch(1, 100'000, {.trace_seconds = 1});
  request_.band_pixels = 100'000;
  EXPECT_NEAR(ComputePixelCount(), 100'000, 1);
  estimator_.RecordBatch(1, 100'000, {.trace_seconds = 10});
  EXPECT_NEAR(ComputePixelCount(), 20'000, 1);
}

TEST_F(BatchSizeEstimatorTest, ShrinksToMinimumDurationNearEndOfJob) {
  estimator_.RecordBatch(1, 100'000, {.trace_seconds = 1});
  request_.remaining_pixels = 4 * 16 * 3'000;
  EXPECT_NEAR(ComputePixelCount(), 3'000, 1);
  request_.remaining_pixels = 100;
  EXPECT_NEAR(ComputePixelCount(), 500, 1);
}

TEST_F(BatchSizeEstimatorTest, ClampsInvalidTimings) {
  for (const double seconds : {std::nan(""), -1.0, 0.0, HUGE_VAL}) {
    estimator_.RecordBatch(1, 1'000, {.prepare_seconds = seconds, .trace_seconds = seconds});
    EXPECT_GE(ComputePixelCount(), 1) << seconds;
    EXPECT_LE(ComputePixelCount(), 128 << 10) << seconds;
    EXPECT_TRUE(std::isfinite(estimator_.seconds_per_pixel())) << seconds;
    EXPECT_TRUE(std::isfinite(estimator_.prepare_seconds())) << seconds;
  }
}

}  // namespace
}  // namespace tessera::test
