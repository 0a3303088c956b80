#include "coordinator/schedule/scheduler.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace tessera::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Not;

constexpr schedule::ImageTiling kLargeImage = {{0, 0, 4000, 4000}, 16, 32};
constexpr schedule::ImageTiling kOnePixelImage = {{0, 0, 1, 1}, 16, 32};

// Image N belongs to job N, unless a test adds images itself.
class SchedulerTest : public testing::Test {
 protected:
  void AddJob(schedule::JobId id, const schedule::ImageTiling& tiling = kLargeImage) {
    scheduler_.AddJob(id);
    scheduler_.AddImage(id, id, tiling);
  }

  // Completes `batch_count` batches on worker 1, and returns the time spent on each image.
  std::map<schedule::ImageId, double> CompleteBatches(
      int batch_count, const std::map<schedule::ImageId, double>& seconds_per_pixel) {
    std::map<schedule::ImageId, double> seconds_by_image;
    for (int i = 0; i < batch_count; ++i) {
      scheduler_.AssignBatches();
      const schedule::BatchAssignment next = scheduler_.GetInFlightBatches(1).at(0);
      const double seconds =
          static_cast<double>(next.rect.area()) * seconds_per_pixel.at(next.image_id);
      seconds_by_image[next.image_id] += seconds;
      AdvanceTime(seconds);
      scheduler_.CompleteBatch(next.batch_id, {.trace_seconds = seconds});
    }
    return seconds_by_image;
  }

  void AdvanceTime(double seconds) { scheduler_.SetTime(now_seconds_ += seconds); }

  schedule::Scheduler scheduler_;
  double now_seconds_ = 0;
};

TEST_F(SchedulerTest, FindsBatchOnlyOnItsWorker) {
  scheduler_.AddWorker(1, 1);
  AddJob(1);
  const schedule::BatchId batch = scheduler_.AssignBatches().front().batch_id;
  EXPECT_TRUE(scheduler_.FindInFlightBatch(1, batch));
  EXPECT_FALSE(scheduler_.FindInFlightBatch(2, batch));
}

TEST_F(SchedulerTest, AssignsSeparateImagesIfScenesAreLarge) {
  for (const schedule::WorkerId id : {1, 2}) scheduler_.AddWorker(id, 1);
  scheduler_.AddJob(1);
  for (const schedule::ImageId id : {1, 2, 3}) {
    scheduler_.AddImage(id, 1, {{0, 0, 640, 480}, 16, 32, 50 << 20});
  }
  const std::vector<schedule::BatchAssignment> assignments = scheduler_.AssignBatches();
  EXPECT_GE(assignments.size(), 4);
  for (const schedule::BatchAssignment& assignment : assignments) {
    EXPECT_EQ(assignment.image_id, assignment.worker_id);
  }
}

TEST_F(SchedulerTest, KeepsImageAffinityPerJob) {
  scheduler_.AddWorker(1, 1);
  for (const schedule::JobId id : {1, 2}) {
    AddJob(id, {kLargeImage.bounds, 16, 32, size_t{1} << 40});
    scheduler_.AddImage(id + 2, id, kLargeImage);
  }
  EXPECT_EQ(CompleteBatches(50, {{1, 1e-6}, {2, 1e-6}, {3, 1e-6}, {4, 1e-6}}).size(), 2);
}

TEST_F(SchedulerTest, RetriesDeclinedImageAfterBackoff) {
  scheduler_.AddWorker(1, 1);
  AddJob(1, kOnePixelImage);
  EXPECT_TRUE(scheduler_.DeclineBatch(scheduler_.AssignBatches().at(0).batch_id, false));
  AddJob(2, kOnePixelImage);
  EXPECT_THAT(scheduler_.AssignBatches(),
              ElementsAre(Field(&schedule::BatchAssignment::image_id, 2)));
  AdvanceTime(10);
  EXPECT_THAT(scheduler_.AssignBatches(),
              ElementsAre(Field(&schedule::BatchAssignment::image_id, 1)));
}

TEST_F(SchedulerTest, FailsImageOnlyIfAllWorkersDeclinePermanently) {
  for (const schedule::WorkerId id : {1, 2}) scheduler_.AddWorker(id, 1);
  AddJob(1, kOnePixelImage);
  EXPECT_TRUE(scheduler_.DeclineBatch(scheduler_.AssignBatches().at(0).batch_id, true));
  const schedule::BatchAssignment second = scheduler_.AssignBatches().at(0);
  EXPECT_EQ(second.worker_id, 2);
  EXPECT_FALSE(scheduler_.DeclineBatch(second.batch_id, true));
}

TEST_F(SchedulerTest, LimitsBatchesToWindowAfterWrittenRows) {
  scheduler_.AddWorker(1, 1);
  AddJob(1, {{0, 0, 32768, 16384}, 16, 32});
  const auto complete_all_batches = [&] {
    int bottom = 0;
    for (auto batches = scheduler_.AssignBatches(); !batches.empty();
         batches = scheduler_.AssignBatches()) {
      for (const schedule::BatchAssignment& assignment : batches) {
        bottom = std::max(bottom, assignment.rect.bottom());
        scheduler_.CompleteBatch(assignment.batch_id, {.trace_seconds = 0.01});
      }
    }
    return bottom;
  };
  EXPECT_EQ(complete_all_batches(), 512);
  scheduler_.SetWrittenRows(1, 256);
  EXPECT_EQ(complete_all_batches(), 768);
}

TEST_F(SchedulerTest, SharesTimeEquallyWithLaterJobOfEqualPriority) {
  scheduler_.AddWorker(1, 1);
  AddJob(1);
  CompleteBatches(100, {{1, 1e-4}});
  AddJob(2);
  const std::map<schedule::ImageId, double> seconds_by_image =
      CompleteBatches(200, {{1, 1e-4}, {2, 2e-6}});
  EXPECT_NEAR(seconds_by_image.at(1) / seconds_by_image.at(2), 1, 0.15);
}

TEST_F(SchedulerTest, ServesOnlyHighestPriorityUntilPaused) {
  scheduler_.AddWorker(1, 1);
  for (const schedule::JobId id : {1, 2}) AddJob(id);
  scheduler_.SetJobPolicy(2, {.priority = 5});
  EXPECT_FALSE(CompleteBatches(20, {{1, 1e-5}, {2, 1e-5}}).contains(1));
  scheduler_.PauseJob(2);
  EXPECT_THAT(scheduler_.AssignBatches(),
              testing::AllOf(Not(IsEmpty()), Each(Field(&schedule::BatchAssignment::image_id, 1))));
}

TEST_F(SchedulerTest, AcceptsFirstOfTwoSpeculativeCopies) {
  for (const size_t first_index : {0, 1}) {
    scheduler_ = schedule::Scheduler();
    for (const schedule::WorkerId id : {1, 2}) scheduler_.AddWorker(id, 1);
    AdvanceTime(0);
    AddJob(1, kOnePixelImage);
    std::vector<schedule::BatchAssignment> copies = scheduler_.AssignBatches();
    AdvanceTime(1);
    scheduler_.CheckStragglers();
    copies.push_back(scheduler_.AssignBatches().at(0));
    EXPECT_THAT(copies, ElementsAre(Field(&schedule::BatchAssignment::worker_id, 1),
                                    Field(&schedule::BatchAssignment::worker_id, 2)));
    scheduler_.CompleteBatch(copies[first_index].batch_id, {});
    const schedule::BatchAssignment& second = copies[1 - first_index];
    EXPECT_FALSE(scheduler_.FindInFlightBatch(second.worker_id, second.batch_id));
    EXPECT_THAT(scheduler_.TakeCancelledBatches(),
                ElementsAre(testing::FieldsAre(second.batch_id, second.worker_id, true)));
  }
}

TEST_F(SchedulerTest, PreemptsOverdueBatchOnlyIfAnotherJobWaits) {
  scheduler_.AddWorker(1, 1);
  AddJob(1);
  const int64_t pixel_count = scheduler_.AssignBatches().at(0).rect.area();
  AdvanceTime(100);
  EXPECT_THAT(scheduler_.CheckStragglers(), IsEmpty());
  AddJob(2);
  EXPECT_THAT(scheduler_.CheckStragglers(), ElementsAre(1));
  EXPECT_THAT(scheduler_.AssignBatches(), IsEmpty()) << "the worker may be unresponsive";
  scheduler_.RecordHeartbeat(1);
  const std::vector<schedule::BatchAssignment> next = scheduler_.AssignBatches();
  EXPECT_EQ(next.at(0).image_id, 2);
  for (const schedule::BatchAssignment& assignment : next) {
    EXPECT_TRUE(assignment.image_id == 2 || assignment.rect.area() < pixel_count);
  }
}

TEST_F(SchedulerTest, PreemptsLateBatchForHigherPriorityWithinHalfSecond) {
  scheduler_.AddWorker(1, 1);
  AddJob(1, kOnePixelImage);
  const schedule::BatchId batch_id = scheduler_.AssignBatches().at(0).batch_id;
  AddJob(2);
  AdvanceTime(0.4);
  EXPECT_THAT(scheduler_.CheckStragglers(), IsEmpty());
  scheduler_.SetJobPolicy(2, {.priority = 1});
  scheduler_.CheckStragglers();
  EXPECT_THAT(scheduler_.TakeCancelledBatches(),
              ElementsAre(testing::FieldsAre(batch_id, 1, false)));
}

TEST_F(SchedulerTest, CountsRetryAttemptsOnlyForResponsiveWorkers) {
  AddJob(1, kOnePixelImage);
  const auto lose_worker = [&](bool was_responsive) {
    scheduler_.AddWorker(1, 1);
    scheduler_.AssignBatches();
    if (was_responsive) scheduler_.RecordHeartbeat(1);
    const std::optional<schedule::ImageId> abandoned_image = scheduler_.RecordWorkerLoss(1);
    scheduler_.RemoveWorker(1);
    return abandoned_image;
  };
  for (int i = 0; i < 100; ++i) EXPECT_EQ(lose_worker(false), std::nullopt);
  for (int attempt = 2; attempt < schedule::Scheduler::kMaxAttempts; ++attempt) {
    EXPECT_EQ(lose_worker(true), std::nullopt);
  }
  EXPECT_EQ(lose_worker(true), 1);
}

}  // namespace
}  // namespace tessera::test
