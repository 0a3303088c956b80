// Motion blur: runs a program at stratified times from the frame's time until the shutter closes,
// so that whatever `time` drives is blurred.
#pragma once

#include <cstddef>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include "coordinator/job/render_call.h"

namespace tessera::job {

class ShutterEvaluator {
 public:
  // `program` and `options` must outlive the evaluator.
  ShutterEvaluator(const gml::Program& program, const proto::JobOptions& options,
                   gml::FrameTime frame_time, std::stop_token stop_token)
      : program_(program),
        options_(options),
        frame_time_(frame_time),
        stop_token_(std::move(stop_token)) {}

  // `call` is the program's `render` call of `call_index` at the frame's time. Unless it has one
  // sample or no shutter, this replaces its scene by one with shutter steps. `call_index` must
  // increase from one invocation to the next.
  absl::Status AddMotionBlur(size_t call_index, RenderCall& call);

  // For a program that has ended after `call_count` calls at the frame's time, checks that it does
  // so at every step.
  absl::Status CheckCallCount(size_t call_count);

 private:
  // The run of the program at one time.
  struct Step {
    // Runs to the next call. At the end of the program, this frees `interpreter`.
    void Advance(const gml::Program& program);

    double time;
    std::unique_ptr<gml::Interpreter> interpreter;
    size_t started_call_count = 0;
    absl::Status status;
  };

  void CreateSteps(size_t step_count);
  absl::Status RunToCall(size_t call_index, Step& step) const;
  absl::StatusOr<scene::Scene> EvaluateStep(size_t call_index, const RenderCall& expected,
                                            Step& step) const;

  const gml::Program& program_;
  const proto::JobOptions& options_;
  const gml::FrameTime frame_time_;
  const std::stop_token stop_token_;
  std::vector<Step> steps_;
};

}  // namespace tessera::job
