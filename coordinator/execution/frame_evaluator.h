// Evaluates a job's frames in the evaluation pool, a `render` call or two at a time, so that later
// scenes are built while earlier ones are rendered.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>

#include "common/base/status.h"
#include "common/gml/frontend/program.h"
#include "common/gml/program_messages.h"
#include "coordinator/execution/pool/evaluation_pool.h"
#include "coordinator/job/evaluator.h"
#include "coordinator/job/frame_list.h"
#include "coordinator/job/render_request.h"
#include "proto/job.pb.h"

namespace tessera::execution {

class FrameEvaluator {
 public:
  struct Result {
    uint32_t frame_index;
    // Empty if the program has finished for this frame.
    absl::StatusOr<std::optional<job::RenderRequest>> request;
    double elapsed_seconds;
    gml::ProgramMessages messages;
    // False if another result follows without a further RequestNextCall.
    bool is_last;
    // The memory that the interpreter keeps until the next request.
    uint64_t heap_bytes;
  };
  // Called on a thread of the pool.
  using ResultCallback = std::function<void(Result)>;

  // The arguments that are references must outlive the evaluator.
  FrameEvaluator(const gml::Program& program, const proto::JobOptions& options,
                 const job::FrameList& frames, EvaluationPool::Client& pool_client,
                 ResultCallback on_result);
  // Interrupts any evaluation in progress, and waits for it.
  ~FrameEvaluator() { pool_client_.Join(); }

  // Queues the evaluation of the frame's next `render` call. The program restarts whenever
  // `frame_index` differs from that of the previous call. The last result of that call must have
  // been delivered.
  void RequestNextCall(uint32_t frame_index);

 private:
  // An EvaluationPool::Task.
  bool Evaluate(uint32_t frame_index, const std::stop_token& stop_token);
  // Calls the evaluator, and tracks its memory.
  absl::StatusOr<std::optional<job::RenderRequest>> EvaluateNextRequest();

  const gml::Program& program_;
  const proto::JobOptions& options_;
  const job::FrameList& frames_;
  EvaluationPool::Client& pool_client_;
  const ResultCallback on_result_;

  // Only tasks use the rest.
  std::optional<uint32_t> frame_index_;
  // The `render` calls of that frame that have been delivered.
  uint32_t delivered_call_count_ = 0;
  std::stop_source stop_source_;
  // Empty after an interruption, and between frames.
  std::optional<job::Evaluator> evaluator_;
  int64_t heap_bytes_ = 0;
};

}  // namespace tessera::execution
