#include "coordinator/execution/frame_evaluator.h"

#include <algorithm>
#include <utility>

#include "common/base/stopwatch.h"
#include "common/gml/vm/value.h"
#include "coordinator/job/render_call.h"

namespace tessera::execution {

FrameEvaluator::FrameEvaluator(const gml::Program& program, const proto::JobOptions& options,
                               const job::FrameList& frames, EvaluationPool::Client& pool_client,
                               ResultCallback on_result)
    : program_(program),
      options_(options),
      frames_(frames),
      pool_client_(pool_client),
      on_result_(std::move(on_result)) {}

void FrameEvaluator::RequestNextCall(uint32_t frame_index) {
  pool_client_.SubmitTask(std::bind_front(&FrameEvaluator::Evaluate, this, frame_index));
}

bool FrameEvaluator::Evaluate(uint32_t frame_index, const std::stop_token& stop_token) {
  Stopwatch stopwatch;
  if (std::exchange(frame_index_, frame_index) != frame_index) {
    evaluator_.reset();
    delivered_call_count_ = 0;
  }
  // An interrupted program cannot continue, so it runs again up to the same call.
  uint32_t repeated_call_count = 0;
  if (!evaluator_ || stop_source_.stop_requested()) {
    stop_source_ = {};
    evaluator_.emplace(
        program_, options_,
        job::ComputeFrameTime(frames_[frame_index], job::GetFramesPerSecond(options_)),
        stop_source_.get_token());
    heap_bytes_ = 0;
    repeated_call_count = delivered_call_count_;
  }
  const std::stop_callback forward_stop(stop_token, [this] { stop_source_.request_stop(); });

  while (true) {
    absl::StatusOr<std::optional<job::RenderRequest>> request = EvaluateNextRequest();
    const bool has_image = request.ok() && request->has_value();
    gml::ProgramMessages messages = evaluator_->TakeMessages();
    if (!has_image) evaluator_.reset();
    if (!request.ok() && stop_token.stop_requested()) return false;
    if (has_image && repeated_call_count > 0) {
      --repeated_call_count;
      continue;
    }
    // Most programs end after one call, so running on frees their memory at once.
    const bool is_last = !has_image || ++delivered_call_count_ > 1;
    on_result_(
        {frame_index, std::move(request), std::exchange(stopwatch, {}).elapsed_seconds(),
         std::move(messages), is_last,
         static_cast<uint64_t>(has_image && is_last ? std::max<int64_t>(heap_bytes_, 0) : 0)});
    if (is_last) return true;
  }
}

absl::StatusOr<std::optional<job::RenderRequest>> FrameEvaluator::EvaluateNextRequest() {
  heap_bytes_ -= gml::HeapObject::live_bytes();
  absl::StatusOr<std::optional<job::RenderRequest>> request = evaluator_->EvaluateNextRequest();
  heap_bytes_ += gml::HeapObject::live_bytes();
  return request;
}

}  // namespace tessera::execution
