#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "coordinator/schedule/job_queue.h"
#include "coordinator/schedule/scheduler.h"

namespace tessera::test {
namespace {

using schedule::JobPolicy;
using testing::ElementsAre;

// A discrete-event simulation of many users' jobs, with the real job queue and scheduler. Each job
// has one image, with the job's ID.
class FarmSimulation {
 public:
  explicit FarmSimulation(int worker_count) {
    for (int id = 0; id < worker_count; ++id) scheduler_.AddWorker(id, 1);
  }

  // `seconds` is the thread time of the entire job.
  void SubmitJob(const JobPolicy& policy, double seconds) {
    const auto job_id = static_cast<uint32_t>(jobs_.size());
    jobs_[job_id] = {policy, seconds};
    queue_.SetJob(job_id, policy);
  }

  // Returns the thread time that each user received.
  std::map<uint32_t, double> Run(double seconds) {
    std::map<uint32_t, double> seconds_by_user;
    UpdateActiveJobs();
    for (const double end_time = now_ + seconds; now_ < end_time;) {
      for (const schedule::BatchAssignment& batch : scheduler_.AssignBatches()) {
        double& idle_time = idle_times_[batch.worker_id];
        idle_time = std::max(idle_time, now_) + GetSeconds(batch);
        completions_.emplace(idle_time, batch);
      }
      const auto [time, batch] = *completions_.begin();
      completions_.erase(completions_.begin());
      scheduler_.SetTime(now_ = time);
      if (!scheduler_.FindInFlightBatch(batch.worker_id, batch.batch_id)) continue;
      scheduler_.CompleteBatch(batch.batch_id, {.trace_seconds = GetSeconds(batch)});
      Job& job = jobs_.at(batch.image_id);
      seconds_by_user[job.policy.user_id] += GetSeconds(batch);
      job.completed_rects.push_back(batch.rect);
      job.completed_pixel_count += batch.rect.area();
      if (job.completed_pixel_count == kTiling.bounds.area()) {
        queue_.RemoveJob(batch.image_id);
        UpdateActiveJobs();
      }
    }
    return seconds_by_user;
  }

 private:
  static constexpr schedule::ImageTiling kTiling = {{0, 0, 640, 480}, 16, 32};

  struct Job {
    JobPolicy policy;
    double seconds = 0;
    std::vector<image::Rect> completed_rects;
    int64_t completed_pixel_count = 0;
  };

  double GetSeconds(const schedule::BatchAssignment& batch) const {
    return jobs_.at(batch.image_id).seconds * static_cast<double>(batch.rect.area()) /
           static_cast<double>(kTiling.bounds.area());
  }

  void UpdateActiveJobs() {
    std::set<uint32_t> job_ids = queue_.SelectActiveJobs(0, [](uint32_t) { return 0; });
    for (const uint32_t job_id : active_job_ids_) {
      if (job_ids.contains(job_id)) continue;
      scheduler_.RemoveImage(job_id);
      scheduler_.RemoveJob(job_id);
    }
    for (const uint32_t job_id : job_ids) {
      if (active_job_ids_.contains(job_id)) continue;
      scheduler_.AddJob(job_id);
      scheduler_.SetJobPolicy(job_id, jobs_.at(job_id).policy);
      scheduler_.AddImage(job_id, job_id, kTiling, jobs_.at(job_id).completed_rects);
    }
    active_job_ids_ = std::move(job_ids);
  }

  schedule::JobQueue queue_;
  schedule::Scheduler scheduler_;
  double now_ = 0;
  std::map<uint32_t, Job> jobs_;
  std::set<uint32_t> active_job_ids_;
  std::map<schedule::WorkerId, double> idle_times_;
  std::multimap<double, schedule::BatchAssignment> completions_;
};

TEST(FairShare, GivesEachOf30UsersEqualTimeWhileOneFloodsQueue) {
  constexpr int kUserCount = 30;
  constexpr int kWorkerCount = 6;
  constexpr double kSeconds = 120;
  FarmSimulation simulation(kWorkerCount);
  for (int i = 0; i < 10'000; ++i) simulation.SubmitJob({.user_id = 1, .priority = 100 + i}, 10);
  simulation.Run(5);
  // The other users have from one long job to many short ones, at any priority.
  for (int user_id = 2; user_id <= kUserCount; ++user_id) {
    const int job_count = 1 << (user_id % 8);
    for (int i = 0; i < job_count; ++i) {
      simulation.SubmitJob({.user_id = static_cast<uint32_t>(user_id), .priority = -user_id},
                           100.0 / job_count);
    }
  }
  const std::map<uint32_t, double> seconds_by_user = simulation.Run(kSeconds);
  ASSERT_EQ(seconds_by_user.size(), kUserCount);
  for (const auto& [user_id, seconds] : seconds_by_user) {
    EXPECT_NEAR(seconds / (kSeconds * kWorkerCount / kUserCount), 1, 0.1) << "user " << user_id;
  }
}

TEST(FairShare, ServesHigherGlobalPriorityExclusively) {
  FarmSimulation simulation(2);
  simulation.SubmitJob({.user_id = 1, .priority = 9}, 1000);
  simulation.SubmitJob({.user_id = 2, .global_priority = 1}, 1000);
  EXPECT_THAT(simulation.Run(10), ElementsAre(testing::Key(2)));
}

TEST(JobQueue, ActivatesEachUsersFirstJobBeyondTarget) {
  schedule::JobQueue queue;
  for (uint32_t job_id = 1; job_id <= 100; ++job_id) {
    queue.SetJob(job_id, {.global_priority = static_cast<int>(job_id)});
  }
  queue.SetJob(101, {.user_id = 1});
  queue.SetJob(102, {.user_id = 1});
  const std::set<uint32_t> job_ids = queue.SelectActiveJobs(0, [](uint32_t) { return 0; });
  EXPECT_EQ(job_ids.size(), 33);
  EXPECT_EQ(*job_ids.begin(), 69);
  EXPECT_EQ(*job_ids.rbegin(), 101);
}

TEST(JobQueue, SkipsJobsOverMemoryBudgetExceptFirst) {
  schedule::JobQueue queue;
  for (const uint32_t job_id : {50, 60, 70}) queue.SetJob(job_id, {});
  queue.SetJob(30, {.priority = -1});
  const auto get_memory_bytes = [](uint32_t job_id) { return job_id; };
  EXPECT_THAT(queue.SelectActiveJobs(100, get_memory_bytes), ElementsAre(30, 50));
  EXPECT_THAT(queue.SelectActiveJobs(10, get_memory_bytes), ElementsAre(50));
}

}  // namespace
}  // namespace tessera::test
