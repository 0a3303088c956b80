#include "coordinator/execution/job_entry.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <filesystem>

#include "common/base/escape.h"

namespace tessera::execution {
namespace {

using job::JobState;

double GetCompletedFraction(const store::JobRecord& record) {
  return std::max(record.progress,
                  static_cast<double>(record.totals.frames_ended) / record.frame_count);
}

}  // namespace

schedule::JobPolicy JobEntry::GetPolicy() const {
  return {record.owner_id, record.global_priority, record.priority,
          record.state != JobState::kRunning};
}

void JobEntry::RecordProgress(const proto::Progress& new_progress) {
  progress = new_progress;
  // Until a run has opened an image, it does not know of the checkpoints.
  if (progress.has_pixels()) record.progress = progress.fraction();
}

void JobEntry::RecordEvent(const proto::JobEvent& event) {
  if (frame_states != nullptr) frame_states->RecordEvent(event);
  if (!event.has_frame_end()) return;
  store::JobRecord::Totals& totals = record.totals;
  ++totals.frames_ended;
  if (event.frame_end().status_code() != 0 && totals.frames_failed++ == 0) {
    totals.first_error = store::GetFirstLine(event.frame_end().error_message());
  }
}

void JobEntry::RecordRunResult(const absl::StatusOr<proto::JobResult>& result) {
  if (!result.ok()) {
    record.state = JobState::kPaused;
    record.reason = GetMessage(result.status());
    return;
  }
  const bool has_failed = result->status_code() != 0 || record.totals.frames_failed > 0;
  record.state = has_failed ? JobState::kFailed : JobState::kDone;
  record.reason = result->error_message();
  record.end_time = absl::Now();
}

proto::Progress JobEntry::GetProgress(int worker_count) const {
  proto::Progress result = progress;
  result.set_fraction(GetCompletedFraction(record));
  result.set_worker_count(worker_count);
  if (is_paused()) result.set_pause_reason(record.reason);
  return result;
}

proto::JobList::Job JobEntry::ToListItem(const std::string& owner_name, bool is_accessible) const {
  const JobState state =
      record.state == JobState::kRunning && !is_active() ? JobState::kQueued : record.state;
  proto::JobList::Job item;
  item.set_id(record.id);
  item.set_name(ToValidUtf8(record.name.empty()
                                ? std::filesystem::path(record.scene_name).filename().string()
                                : record.name));
  item.set_owner(owner_name);
  item.set_accessible(is_accessible);
  if (is_accessible) {
    item.set_scene(ToValidUtf8(record.scene_name));
    item.set_reason(ToValidUtf8(GetReason()));
  }
  item.set_state(job::GetJobStateName(state));
  item.set_priority(record.priority);
  item.set_global_priority(record.global_priority);
  item.set_frames(record.frame_count);
  item.set_frames_done(record.totals.frames_ended - record.totals.frames_failed);
  item.set_frames_failed(record.totals.frames_failed);
  item.set_progress(GetCompletedFraction(record));
  item.set_disk_bytes(static_cast<double>(record.disk_bytes()));
  item.set_stored(is_stored);
  item.set_submit_time(ToUnixTime(record.submission_time));
  if (record.start_time) item.set_start_time(ToUnixTime(*record.start_time));
  if (record.end_time) item.set_end_time(ToUnixTime(*record.end_time));
  if (state == JobState::kRunning && progress.has_seconds_left()) {
    item.set_seconds_left(progress.seconds_left());
  }
  return item;
}

std::string ToValidUtf8(std::string bytes) {
  if (!IsValidUtf8(bytes)) {
    std::ranges::replace_if(bytes, [](char byte) { return (byte & 0x80) != 0; }, '?');
  }
  return bytes;
}

}  // namespace tessera::execution
