// Reads a stored job's events back from the job store, and detects lost images. An image is lost if
// its file or its log entry is missing or corrupt.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "coordinator/job/events.h"
#include "coordinator/store/job_store.h"

namespace tessera::store {

// Sends the log entries of one job to one client.
class LogReplayer {
 public:
  enum class Result : uint8_t { kReplayed, kLost, kDisconnected };

  // `store` and `sink` must outlive the replayer.
  LogReplayer(const JobStore& store, uint32_t job_id, const job::EventSink& sink)
      : store_(store), job_id_(job_id), sink_(sink) {}

  // Sends the events that `entry` records. A client that reconnects skips the frames that it has
  // seen end, so a FrameEnd is withheld if the frame will be rendered again: if it has a lost
  // image, or if it has another renderer revision and `is_job_finished` is false.
  Result ReplayEntry(const JobStore::LogEntry& entry, bool is_job_finished);

  // Returns the indices of the frames with a lost entry that no later entry has replaced.
  std::set<uint32_t> GetLostFrames() const;

 private:
  Result ReplayImage(proto::ImageBegin image, int64_t position);
  Result SendEvent(const proto::JobEvent& event);

  const JobStore& store_;
  const uint32_t job_id_;
  const job::EventSink& sink_;
  // The renderer revision of each lost entry, by frame index and LogEntry::call_index.
  std::map<uint32_t, std::map<std::optional<uint32_t>, uint32_t>> lost_entries_;
};

// Reads every image of the job, and returns the indices of the frames that have a lost entry.
absl::StatusOr<std::set<uint32_t>> FindLostFrames(JobStore& store, uint32_t job_id);

}  // namespace tessera::store
