// Simulates workers that download the same assets over the coordinator's link.

#include "coordinator/schedule/transfer_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace tessera::test {
namespace {

constexpr double kGigabit = 117e6;  // bytes per second
constexpr double kAssetBytes = 500e6;
constexpr size_t kChunkBytes = 1 << 20;
constexpr int kWorkerCount = 30;

struct Download {
  double max_bytes_per_second = kGigabit;
  double unsent_bytes = kAssetBytes;
  double bytes_in_flight = 0;
  double next_request_time = 0;
  schedule::TransferQueue::TransferId id = 0;
};

// Returns the times at which the downloads end, in ascending order. One with a rate of 0 never
// does.
std::vector<double> SimulateDownloads(double link_bytes_per_second,
                                      std::vector<Download> downloads) {
  constexpr double kStepSeconds = 0.0005;
  // The slowest is first in the queue, and first to take its share of the link.
  std::ranges::sort(downloads, {}, &Download::max_bytes_per_second);
  schedule::TransferQueue queue;
  for (Download& download : downloads) download.id = queue.AddTransfer(0);
  std::vector<double> end_times;
  for (int step = 0;
       step < 2'000'000 && !downloads.empty() && downloads.back().max_bytes_per_second > 0;
       ++step) {
    const double now = step * kStepSeconds;
    for (Download& download : downloads) {
      // The socket's buffer takes a second chunk.
      if (download.unsent_bytes <= 0 || download.bytes_in_flight > kChunkBytes ||
          now < download.next_request_time)
        continue;
      if (queue.TrySend(download.id, kChunkBytes, now)) {
        download.unsent_bytes -= kChunkBytes;
        download.bytes_in_flight += kChunkBytes;
      } else {
        download.next_request_time = now + schedule::TransferQueue::kPollSeconds;
      }
    }
    auto sender_count = std::ranges::count_if(
        downloads, [](const Download& download) { return download.bytes_in_flight > 0; });
    double free_rate = link_bytes_per_second;
    for (Download& download : downloads) {
      if (download.bytes_in_flight <= 0) continue;
      const double rate = std::min(download.max_bytes_per_second, free_rate / sender_count--);
      free_rate -= rate;
      download.bytes_in_flight -= rate * kStepSeconds;
    }
    std::erase_if(downloads, [&](const Download& download) {
      if (download.unsent_bytes > 0 || download.bytes_in_flight > 0) return false;
      queue.RemoveTransfer(download.id);
      end_times.push_back(now);
      return true;
    });
  }
  return end_times;
}

double ComputeLinkUtilization(double link_bytes_per_second, const std::vector<double>& end_times) {
  return kAssetBytes * end_times.size() / link_bytes_per_second / end_times.back();
}

TEST(TransferQueue, StartsWorkersInSequenceOnFullLink) {
  const std::vector<double> end_times =
      SimulateDownloads(kGigabit, std::vector<Download>(kWorkerCount));
  ASSERT_EQ(end_times.size(), kWorkerCount);
  EXPECT_GT(ComputeLinkUtilization(kGigabit, end_times), 0.95);
  for (int index = 0; index < kWorkerCount; ++index)
    EXPECT_LT(end_times[index], (index + 3) * kAssetBytes / kGigabit) << index;
}

TEST(TransferQueue, FillsLinkThatIsFasterThanEachWorker) {
  const std::vector<double> end_times =
      SimulateDownloads(10 * kGigabit, std::vector<Download>(5 * kWorkerCount));
  EXPECT_GT(ComputeLinkUtilization(10 * kGigabit, end_times), 0.85);
  EXPECT_LT(end_times.front(), 2 * kAssetBytes / kGigabit);
}

TEST(TransferQueue, BypassesSlowAndStalledWorkers) {
  std::vector<Download> downloads(kWorkerCount);
  downloads[0].max_bytes_per_second = downloads[1].max_bytes_per_second = 0;
  downloads[2].max_bytes_per_second = downloads[3].max_bytes_per_second = kGigabit / 10;
  const std::vector<double> end_times = SimulateDownloads(kGigabit, downloads);
  ASSERT_EQ(end_times.size(), kWorkerCount - 2);
  EXPECT_GT(ComputeLinkUtilization(kGigabit, end_times), 0.9);
}

TEST(TransferQueue, DoesNotDelaySmallDownload) {
  schedule::TransferQueue queue;
  for (int index = 0; index < kWorkerCount; ++index) queue.AddTransfer(0);
  const auto id = queue.AddTransfer(0);
  EXPECT_TRUE(queue.TrySend(id, kChunkBytes, 0.0));
  EXPECT_TRUE(queue.TrySend(id, kChunkBytes, 0.0));
  EXPECT_FALSE(queue.TrySend(id, kChunkBytes, 0.0));
}

}  // namespace
}  // namespace tessera::test
