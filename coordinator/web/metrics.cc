#include "coordinator/web/metrics.h"

#include <map>
#include <string>
#include <string_view>

#include "coordinator/job/job_state.h"

namespace tessera::web {
namespace {

std::string FormatMetrics(const dispatch::Dispatcher::DispatcherStats& stats,
                          const proto::JobList& jobs, uint64_t ended_frame_count) {
  std::map<std::string, int> job_counts;
  for (const job::JobState state : job::kJobStates) job_counts[job::GetJobStateName(state)] = 0;
  uint64_t frames_left = 0;
  double disk_bytes = 0;
  for (const proto::JobList::Job& job : jobs.jobs()) {
    ++job_counts[job.state()];
    disk_bytes += job.disk_bytes();
    if (!job::IsFinished(job::GetJobState(job))) {
      frames_left += job.frames() - job.frames_done() - job.frames_failed();
    }
  }

  std::string text;
  const auto append_header = [&](std::string_view name, std::string_view help) {
    text += fmt::format("# HELP tessera_{0} {1}\n# TYPE tessera_{0} {2}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge");
  };
  const auto append_metric = [&](std::string_view name, std::string_view help, auto value) {
    append_header(name, help);
    text += fmt::format("tessera_{} {}\n", name, value);
  };
  append_header("jobs", "Jobs in each state.");
  for (const auto& [state, count] : job_counts) {
    text += fmt::format("tessera_jobs{{state=\"{}\"}} {}\n", state, count);
  }
  append_metric("frames_left", "Frames that unfinished jobs have yet to render.", frames_left);
  append_metric("stored_bytes", "Disk space that submitted jobs use.", disk_bytes);
  append_metric("workers", "Connected workers that are not paused.", stats.worker_count);
  append_metric("worker_threads", "Threads of those workers.", stats.thread_count);
  append_metric("workers_lost_total", "Workers that disconnected unexpectedly.",
                stats.lost_worker_count);
  append_metric("frames_total", "Frames that completed or failed.", ended_frame_count);
  append_metric("batches_total", "Batches whose results were accepted.", stats.batch_count);
  append_metric("beaten_batches_total",
                "Batches whose results were discarded because a duplicate completed first.",
                stats.superseded_batch_count);
  append_metric("pixels_total", "Pixels in accepted batches.", stats.pixel_count);
  append_metric("trace_seconds_total", "Thread time spent on accepted batches.",
                stats.thread_seconds);
  return text;
}

}  // namespace

HttpHandler MakeMetricsHandler(const dispatch::Dispatcher& dispatcher,
                               const execution::JobManager& job_manager) {
  return [&](const HttpRequest&, const ResponseCallback& respond) {
    respond({.content_type = "text/plain; version=0.0.4; charset=utf-8",
             .body = FormatMetrics(dispatcher.stats(), job_manager.ListJobs(),
                                   job_manager.ended_frame_count())});
  };
}

}  // namespace tessera::web
