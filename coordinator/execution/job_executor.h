// Executes one run of a job on a coordinator: it compiles the job's source bundle in the evaluation
// pool, and then polls a JobRunner.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <utility>

#include "common/base/status.h"
#include "common/base/stopwatch.h"
#include "common/gml/vm/limits.h"
#include "coordinator/execution/job_runner.h"
#include "coordinator/execution/job_spec.h"
#include "coordinator/job/events.h"
#include "coordinator/job/interval_set.h"
#include "coordinator/job/source_bundle.h"
#include "coordinator/preview/live_preview.h"

namespace tessera::execution {

// Returns the limits that `options` requests, or an error if they exceed `max_limits`.
absl::StatusOr<gml::Limits> ResolveLimits(const proto::JobOptions& options,
                                          const gml::Limits& max_limits);

class JobExecutor {
 public:
  // Receives the state changes of the run, during Poll.
  class Delegate {
   public:
    virtual ~Delegate() = default;

    // The program has compiled, and rendering starts.
    virtual void OnRunStarted(std::shared_ptr<preview::LivePreview> live_preview) = 0;
    // Returns the progress to report in place of `progress`.
    virtual proto::Progress OnProgress(const proto::Progress& progress,
                                       const JobRunner::ResourceUsage& usage) = 0;
  };

  struct Inputs {
    proto::Job job;
    gml::Limits max_limits;
    std::filesystem::path asset_directory;
    // See JobSpec.
    job::IntervalSet skipped_frames;
    store::ImageCheckpoints* checkpoints = nullptr;
    double active_seconds = 0;
    preview::LivePreview::FileLookup file_lookup;
    // Receives every event except the JobResult.
    job::EventSink sink;
  };

  // `context` and `delegate` must outlive the executor.
  JobExecutor(Inputs inputs, JobContext& context, Delegate& delegate)
      : inputs_(std::move(inputs)),
        context_(context),
        delegate_(delegate),
        file_system_(inputs_.job.bundle(), inputs_.asset_directory) {}
  ~JobExecutor() { context_.evaluation.Join(); }

  // Like JobRunner::Poll, but returns the result once the run has ended.
  std::optional<proto::JobResult> Poll();

 private:
  // Returns an error if the run ends before it has a runner.
  absl::Status PollCompilation();
  absl::StatusOr<std::unique_ptr<gml::Program>> Compile();
  job::EventAction EmitProgress(const proto::Progress& progress);

  const Inputs inputs_;
  JobContext& context_;
  Delegate& delegate_;
  job::BundleFileSystem file_system_;

  bool is_compiling_ = false;
  Stopwatch since_progress_;
  // The pool's task sets `program_`, and then `is_compiled_`.
  absl::StatusOr<std::unique_ptr<gml::Program>> program_;
  std::atomic<bool> is_compiled_ = false;
  std::shared_ptr<preview::LivePreview> live_preview_;
  std::optional<JobRunner> runner_;
  std::optional<proto::JobResult> result_;
};

}  // namespace tessera::execution
